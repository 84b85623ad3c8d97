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
	var answer smithy.APIError
	return errors.As(err, &answer) && slices.Contains(codes, answer.ErrorCode())
}

// Text leaves out request IDs and local ports, so that one cause gives one message and status stays still.
func Text(err error) string {
	var answer smithy.APIError
	if errors.As(err, &answer) {
		return strings.TrimSuffix(answer.ErrorCode()+": "+answer.ErrorMessage(), ": ")
	}
	var network *net.OpError
	if errors.As(err, &network) {
		return (&net.OpError{Op: network.Op, Net: network.Net, Addr: network.Addr, Err: network.Err}).Error()
	}
	return err.Error()
}
