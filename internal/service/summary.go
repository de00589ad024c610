package service

import (
	"fmt"
	"strings"
	"time"

	"github.com/jrnsync/jrnsync/internal/fault"
	"github.com/jrnsync/jrnsync/internal/store"
)

// Summary is what a run did.
type Summary struct {
	DryRun  bool           `json:"dry_run,omitempty"`
	Seconds float64        `json:"seconds"`
	Stages  []StageSummary `json:"stages"`
}

// StageSummary is what capture or one connector did.
type StageSummary struct {
	Name        string `json:"name"`
	Changes     int64  `json:"changes"`
	Quarantined int64  `json:"quarantined,omitempty"`
	Error       string `json:"error,omitempty"`
	err         error
}

func (r *run) summary(took time.Duration) Summary {
	s := Summary{DryRun: r.DryRun, Seconds: took.Round(time.Millisecond).Seconds()}
	add := func(of *stage) {
		done := StageSummary{Name: of.name, Changes: of.changes, Quarantined: of.setAside, err: of.err}
		if of.err != nil {
			done.Error = of.err.Error()
		}
		s.Stages = append(s.Stages, done)
	}
	if r.capture != nil {
		add(r.capture.stage)
	}
	for _, conn := range r.connectors {
		add(conn.stage)
	}
	return s
}

// String returns one line, such as "captured 5, delivered 5 to warehouse in 0.1s".
func (s Summary) String() string {
	captured, delivered := "captured", "delivered"
	if s.DryRun {
		captured, delivered = "would capture", "would deliver"
	}
	var parts []string
	for _, stage := range s.Stages {
		part := fmt.Sprintf("%s %d to %s", delivered, stage.Changes, stage.Name)
		if stage.Name == store.Capture {
			part = fmt.Sprintf("%s %d", captured, stage.Changes)
		}
		if stage.Quarantined > 0 {
			part += fmt.Sprintf(" (%d set aside)", stage.Quarantined)
		}
		if stage.err != nil {
			part += " (failed)"
		}
		parts = append(parts, part)
	}
	return fmt.Sprintf("%s in %.1fs", strings.Join(parts, ", "), s.Seconds)
}

// stagesError names the stages that failed. Their causes are logged already, and only give the exit code.
type stagesError []StageSummary

func (s Summary) err() error {
	var failed stagesError
	for _, stage := range s.Stages {
		if stage.err != nil {
			failed = append(failed, stage)
		}
	}
	if failed == nil {
		return nil
	}
	return failed
}

func (e stagesError) Error() string {
	var parts []string
	for _, stage := range e {
		parts = append(parts, stage.Name+[]string{1: " failed", 2: " is misconfigured", 3: " needs a person"}[fault.ExitCode(stage.err)])
	}
	return strings.Join(parts, "; ") + ": see above"
}

func (e stagesError) Unwrap() []error {
	var errs []error
	for _, stage := range e {
		errs = append(errs, stage.err)
	}
	return errs
}
