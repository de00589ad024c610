package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/jrnsync/jrnsync/internal/cli"
	"github.com/jrnsync/jrnsync/internal/ibmisim/trial"
)

// binary is the jrnsync under test.
var binary string

func TestMain(m *testing.M) {
	// go test reuses a result until the test's own binary changes, so that must hold the programs too.
	runtime.KeepAlive([]any{cli.Main, trial.Run})
	dir, err := os.MkdirTemp("", "jrnsync-e2e")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	binary = filepath.Join(dir, "jrnsync")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	code := 1
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../cmd/jrnsync").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "building jrnsync: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	os.RemoveAll(dir)
	os.Exit(code)
}
