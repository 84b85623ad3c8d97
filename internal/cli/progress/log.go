package progress

import (
	"bufio"
	"io"
	"strings"
)

// Log passes on each line of one Run's log once, although it is read from several places and from the start each time:
// from the pod, again if the connection breaks, and at last from the Run's attachment.
type Log struct {
	Run  string
	Emit func(line string)

	shown int
}

// ReadPod reads the Run's part of the log of a pod, which may do several Runs in turn.
func (l *Log) ReadPod(log io.Reader) error { return l.read(log, false) }

// ReadAttachment reads the log that the Run left when it ended.
func (l *Log) ReadAttachment(log string) { _ = l.read(strings.NewReader(log), true) }

// Empty reports whether no line has been passed on.
func (l *Log) Empty() bool { return l.shown == 0 }

func (l *Log) read(log io.Reader, inside bool) error {
	reader, seen := bufio.NewReader(log), 0
	for {
		line, err := reader.ReadString('\n')
		if err == io.EOF && line == "" {
			return nil
		} else if err != nil && err != io.EOF {
			return err
		}
		switch line = strings.TrimRight(line, "\r\n"); {
		case line == "=== Run "+l.Run:
			inside = true
		case !inside:
		case line == "=== End of Run "+l.Run:
			return nil
		default:
			if seen++; seen > l.shown {
				l.shown = seen
				l.Emit(line)
			}
		}
	}
}
