package runner

import "fmt"

// The attachments' shares of their ConfigMap, which may hold 1 MiB.
const (
	logHead         = 64 << 10
	logTail         = 192 << 10
	reportedPlan    = 400 << 10
	reportedOutputs = 256 << 10
)

// excerpt keeps the beginning and the end of a log of any length.
type excerpt struct {
	head, tail []byte
	total      int
}

func (e *excerpt) Write(p []byte) (int, error) {
	e.total += len(p)
	fits := min(len(p), logHead-len(e.head))
	e.head, e.tail = append(e.head, p[:fits]...), append(e.tail, p[fits:]...)
	if len(e.tail) > 2*logTail {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-logTail:]...)
	}
	return len(p), nil
}

func (e *excerpt) String() string {
	tail := e.tail[max(0, len(e.tail)-logTail):]
	if cut := e.total - len(e.head) - len(tail); cut > 0 {
		return fmt.Sprintf("%s\n[…%d bytes cut]\n%s", e.head, cut, tail)
	}
	return string(e.head) + string(tail)
}
