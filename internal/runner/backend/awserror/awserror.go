// Package awserror reads the errors of AWS clients.
package awserror

import (
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/aws/smithy-go"
)

// Is reports whether a service answered with one of the codes.
func Is(err error, codes ...string) bool {
	answer, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, answer.ErrorCode())
}

// Text leaves out request IDs and local ports, so that one cause gives one message and status stays still.
func Text(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return strings.TrimSuffix(answer.ErrorCode()+": "+answer.ErrorMessage(), ": ")
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return (&net.OpError{Op: network.Op, Net: network.Net, Addr: network.Addr, Err: network.Err}).Error()
	}
	return err.Error()
}
