package credential

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

const (
	// maxRendered is half of what a Secret can hold.
	maxRendered = 512 << 10
	// maxFunctions bounds the work of a chain that barely grows, such as urlEscape on letters.
	maxFunctions = 64
)

var errTooLarge = fmt.Errorf("the templates' results together would pass %d KiB: shorten them, or use fewer or smaller keys", maxRendered>>10)

// function encodes a value. It cannot fail, and its result is never shorter.
type function func(value []byte) []byte

var functions = map[string]function{"urlEscape": urlEscape, "base64": encodeBase64, "json": quoteJSON}

// urlEscape leaves only what is safe in every part of a URL. A plus means a space in a query alone.
func urlEscape(value []byte) []byte {
	return []byte(strings.ReplaceAll(url.QueryEscape(string(value)), "+", "%20"))
}

func encodeBase64(value []byte) []byte { return base64.StdEncoding.AppendEncode(nil, value) }

// quoteJSON writes U+FFFD for a byte that is not UTF-8, which JSON cannot hold.
func quoteJSON(value []byte) []byte {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(string(value)) // Every string encodes.
	return bytes.TrimSuffix(quoted.Bytes(), []byte("\n"))
}

// Render returns the result of each template, and no other key. A template sees the keys of data that are not templates.
func Render(templates map[string]v1alpha1.Text, data map[string][]byte) (map[string][]byte, error) {
	visible := maps.Clone(data)
	for name := range templates {
		delete(visible, name)
	}
	results, room := make(map[string][]byte, len(templates)), maxRendered
	// In order, so that the same fault is reported each time.
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		result, err := render(string(templates[name]), visible, room)
		if err != nil {
			return nil, failure.Permanent(v1alpha1.ReasonTemplateInvalid, "template %q: %v", name, err)
		}
		results[name] = result
		room -= len(result)
	}
	return results, nil
}

func render(text string, data map[string][]byte, room int) ([]byte, error) {
	parts, err := compile(text)
	if err != nil {
		return nil, err
	}
	result := []byte{}
	for _, next := range parts {
		piece, err := next.evaluate(data, room-len(result))
		if err != nil {
			return nil, err
		}
		result = append(result, piece...)
	}
	return result, nil
}

func (p part) evaluate(data map[string][]byte, room int) ([]byte, error) {
	value := []byte(p.text)
	if p.isValue {
		var found bool
		if value, found = data[p.key]; !found {
			return nil, fmt.Errorf("there is no key %q: add it to the Secret, or use one of %q; a template cannot use a template's result",
				p.key, slices.Sorted(maps.Keys(data)))
		}
	}
	for i, apply := range p.functions {
		if len(value) > room {
			return nil, errTooLarge
		}
		if i == maxFunctions {
			return nil, fmt.Errorf("key %q goes through more than %d functions: use fewer", p.key, maxFunctions)
		}
		value = apply(value)
	}
	if len(value) > room {
		return nil, errTooLarge
	}
	return value, nil
}
