package credential

import (
	"bytes"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
)

const (
	defaultAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	// defaultSymbols are those that a URL takes unescaped.
	defaultSymbols = "-._~"
)

func checkPassword(spec v1alpha1.Generate) error {
	characters := alphabet(spec)
	if len(characters) < 2 {
		return invalidValue("generate.alphabet has one distinct character, so every value would be the same: add more")
	}
	if class, found := missingClass(characters, spec.Require); found {
		return invalidValue("generate.require has %s, but generate.alphabet has no such character: add one, or do not require it", class)
	}
	if length(spec) < len(spec.Require) {
		return invalidValue("generate.length is too short for a character of each class in generate.require: raise it")
	}
	return nil
}

// password draws whole values until one has every required class, since patching positions would make some likelier.
// The worst spec has 8 characters from one digit, one letter of each case and all 32 symbols, and takes about 160 draws.
func password(spec v1alpha1.Generate) secret.Value {
	characters := alphabet(spec)
	for {
		value := draw(characters, length(spec))
		if _, found := missingClass(value, spec.Require); !found {
			return secret.New(string(value))
		}
	}
}

func draw(characters []byte, count int) []byte {
	// Bytes from here up would favour the first characters.
	limit := 256 - 256%len(characters)
	value := make([]byte, 0, count)
	for len(value) < count {
		for _, drawn := range randomBytes(count - len(value)) {
			if int(drawn) < limit {
				value = append(value, characters[int(drawn)%len(characters)])
			}
		}
	}
	return value
}

// alphabet returns the distinct characters to draw from, so that repeating one does not make it likelier.
func alphabet(spec v1alpha1.Generate) []byte {
	characters := spec.Alphabet
	if characters == "" {
		characters = defaultAlphabet
		if slices.Contains(spec.Require, v1alpha1.ClassSymbol) {
			characters += defaultSymbols
		}
	}
	return slices.Compact(slices.Sorted(slices.Values([]byte(characters))))
}

func missingClass(characters []byte, required []v1alpha1.CharacterClass) (missing v1alpha1.CharacterClass, found bool) {
	for _, class := range required {
		if !bytes.ContainsFunc(characters, func(character rune) bool { return classOf(character) == class }) {
			return class, true
		}
	}
	return "", false
}

func classOf(character rune) v1alpha1.CharacterClass {
	switch {
	case '0' <= character && character <= '9':
		return v1alpha1.ClassDigit
	case 'A' <= character && character <= 'Z':
		return v1alpha1.ClassUpper
	case 'a' <= character && character <= 'z':
		return v1alpha1.ClassLower
	default:
		return v1alpha1.ClassSymbol
	}
}
