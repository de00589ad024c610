package jsonl

import "os"

// stream is standard output, a pipe or a device. None can be read back, so delivery is at least once.
type stream struct{ *os.File }

func isDevice(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

func openStream(path string) (stream, error) {
	if path == "" {
		return stream{os.Stdout}, nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	return stream{f}, err
}

func (s stream) write(lines []byte) error {
	_, err := s.Write(lines)
	return err
}

func (s stream) sync() error { return nil }

func (s stream) Close() error {
	if s.File == os.Stdout {
		return nil
	}
	return s.File.Close()
}
