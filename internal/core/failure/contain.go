package failure

import (
	"errors"
	"log/slog"
	"runtime/debug"
)

// Contain turns a panic in work into an error. It is for the goroutines that handle a tenant's objects or servers:
// a controller recovers only its own, and a panic in another would end the operator for every tenant.
func Contain(work func() error) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			slog.Error("recovered from a panic", "problem", problem, "stack", string(debug.Stack()))
			err = errors.New("a fault in Silken itself, whose stack is in the log")
		}
	}()
	return work()
}
