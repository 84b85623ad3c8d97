package relay

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
)

// message is any message of the plugin protocol: a type with no fields keeps them all, unread, as unknown ones.
type message = emptypb.Empty

const (
	diagnosticSeverity protowire.Number = 1
	severityError      uint64           = 1
)

func messageOf(wire []byte) *message {
	m := new(message)
	m.ProtoReflect().SetUnknown(wire)
	return m
}

func wireOf(m *message) []byte { return m.ProtoReflect().GetUnknown() }

// field is one field as it is on the wire: whole, and without its tag.
type field struct{ whole, value []byte }

func eachField(wire []byte) iter.Seq2[protowire.Number, field] {
	return func(yield func(protowire.Number, field) bool) {
		for len(wire) > 0 {
			number, _, length := protowire.ConsumeField(wire)
			_, _, tag := protowire.ConsumeTag(wire)
			if length < 0 || !yield(number, field{wire[:length], wire[tag:length]}) {
				return
			}
			wire = wire[length:]
		}
	}
}

// fields returns the encoded values that a field has in a message.
func fields(wire []byte, number protowire.Number) (values [][]byte) {
	for found, f := range eachField(wire) {
		if found == number {
			values = append(values, f.value)
		}
	}
	return values
}

// bytesAt returns a message's string, bytes or message field.
func bytesAt(wire []byte, number protowire.Number) (value []byte) {
	for _, encoded := range fields(wire, number) {
		value, _ = protowire.ConsumeBytes(encoded)
	}
	return value
}

// numberAt returns a message's integer, enumeration or boolean field.
func numberAt(wire []byte, number protowire.Number) (value uint64) {
	for _, encoded := range fields(wire, number) {
		value, _ = protowire.ConsumeVarint(encoded)
	}
	return value
}

func text(m *message, number protowire.Number) string { return string(bytesAt(wireOf(m), number)) }

// failed reports whether a response has an error among the diagnostics in the given field.
func failed(response *message, diagnostics protowire.Number) bool {
	for _, encoded := range fields(wireOf(response), diagnostics) {
		if diagnostic, _ := protowire.ConsumeBytes(encoded); numberAt(diagnostic, diagnosticSeverity) == severityError {
			return true
		}
	}
	return false
}
