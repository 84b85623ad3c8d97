// Package failure is the error that reaches users: a reason, and a message that names the cause and the fix.
package failure

import (
	"errors"
	"fmt"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// Error is a failure that a condition can show.
type Error struct {
	Reason  v1alpha1.Reason
	Message string
	// Permanent is true if no retry can help until an input changes.
	Permanent bool
}

func (e *Error) Error() string { return e.Message }

// New returns a failure that a retry may mend.
func New(reason v1alpha1.Reason, format string, args ...any) error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Permanent returns a failure that only a changed input can mend.
func Permanent(reason v1alpha1.Reason, format string, args ...any) error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...), Permanent: true}
}

// As finds the failure in err. Any other error becomes an InternalError, and named is false.
func As(err error) (found *Error, named bool) {
	if errors.As(err, &found) {
		return found, true
	}
	return &Error{Reason: v1alpha1.ReasonInternalError, Message: err.Error()}, false
}
