package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// shortestNumber leaves the ports and sizes in a JSON value alone.
const shortestNumber = 6

var setting = regexp.MustCompile(`^((?i:true|false|null)|[a-z]{2}(-gov)?-(central|(north|south)?(east|west)|north|south)-[1-9])$`)

// parts returns a value and the pieces of it that may be printed apart, if they are worth masking.
func parts(value string) []string {
	trimmed := strings.TrimSpace(strings.TrimPrefix(value, "\uFEFF"))
	if setting.MatchString(trimmed) {
		return nil
	}
	found := []string{value, trimmed}
	for _, line := range strings.FieldsFunc(trimmed, func(r rune) bool { return r == '\n' || r == '\r' }) {
		found = append(found, strings.TrimSpace(line))
	}
	for _, inner := range embedded(trimmed) {
		found = append(found, parts(inner)...)
	}
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(part string) bool {
		return len(part) < shortest || strings.TrimSpace(part) == "" || setting.MatchString(part)
	})
}

// embedded returns the leaves of JSON, or the password of a URL.
func embedded(text string) []string {
	if address, err := url.Parse(text); err == nil && address.User != nil {
		password, _ := address.User.Password()
		return []string{password}
	}
	if strings.IndexAny(text, `{["`) != 0 {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var document any
	if decoder.Decode(&document) != nil {
		return nil
	}
	return leaves(nil, document)
}

func leaves(found []string, node any) []string {
	switch node := node.(type) {
	case string:
		found = append(found, node)
	case json.Number:
		if len(node) >= shortestNumber {
			found = append(found, node.String())
		}
	case []any:
		for _, item := range node {
			found = leaves(found, item)
		}
	case map[string]any:
		for _, item := range node {
			found = leaves(found, item)
		}
	}
	return found
}

// forms returns the ways in which programs spell text.
func forms(text string) []string {
	query := url.QueryEscape(text)
	escaped := []string{
		text,
		jsonEscape(text, false), jsonEscape(text, true),
		ASCIIJSON(jsonEscape(text, false)), ASCIIJSON(jsonEscape(text, true)),
		unquoted(strconv.Quote(text)), unquoted(strconv.QuoteToASCII(text)),
		unquoted(string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes())),
		strings.ReplaceAll(text, `'`, `'\''`),
		query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(text), url.User(text).String(),
	}
	slices.Sort(escaped)
	var found []string
	// Any of those may be inside a message of the engine's JSON log.
	for _, form := range slices.Compact(escaped) {
		found = append(found, form, jsonEscape(form, false), jsonEscape(form, true))
	}
	digits := hex.EncodeToString([]byte(text))
	found = append(found, digits, strings.ToUpper(digits))
	return append(found, base64Forms(text)...)
}

func base64Forms(text string) []string {
	var found []string
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		whole := encoding.EncodeToString([]byte(text))
		found = append(found, whole, strings.TrimRight(whole, "="))
		// Inside a longer encoding, the characters at either end depend on the neighbouring bytes too.
		for before := range 3 {
			shifted := encoding.EncodeToString(append(make([]byte, before), text...))
			found = append(found, shifted[(before*8+5)/6:(before+len(text))*8/6])
		}
	}
	// The openssl and base64 programs wrap their output at these widths.
	certain := found[0][:len(text)*8/6]
	for _, width := range []int{64, 76} {
		for start := 0; start < len(certain); start += width {
			found = append(found, certain[start:min(start+width, len(certain))])
		}
	}
	return found
}

func jsonEscape(text string, html bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(html)
	_ = encoder.Encode(text) // Every string encodes.
	return unquoted(strings.TrimSuffix(out.String(), "\n"))
}

// ASCIIJSON rewrites JSON with an escape for each character beyond ASCII, in the spelling that a Redactor masks.
func ASCIIJSON(text string) string {
	out := make([]byte, 0, len(text))
	for _, r := range text {
		if r < utf8.RuneSelf {
			out = append(out, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }
