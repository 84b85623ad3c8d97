package audit

import (
	"regexp"
	"strings"
)

var (
	wordBreak = regexp.MustCompile(`([a-z0-9])([A-Z])|[^A-Za-z0-9]+`)

	// secretName goes by the last words, so secret_id, password_length and token_arn do not match.
	secretName = regexp.MustCompile(`(password|passwd|passphrase|(^|_)(secret|token|apikey|connection_string|` +
		`(api|private|secret|signing|master|license|shared|(secret|primary|secondary)_access)_key))` +
		`(_(pem|pkcs8|openssh|base64|b64|json|string|binary|value|plaintext))*$`)

	// harmlessName is for tokens that order or deduplicate requests, names of Secrets, and ciphertext.
	harmlessName = regexp.MustCompile(`(^|_)((client|creation|idempotency|request|next|page|change|lock|update)_token|` +
		`(existing|pull|tls)_secret)$|^encrypted_`)

	// harmlessValue is a switch, or a reference to a secret that is kept elsewhere.
	harmlessValue = regexp.MustCompile(`^(true|false)$|^(arn:aws|projects/[^/]+/|\{\{resolve:)`)
)

// looksSecret reports whether text under this name is probably a secret, though nothing marks it as one.
func looksSecret(name, text string) bool {
	if text == "" {
		return false
	}
	words := strings.ToLower(wordBreak.ReplaceAllString(name, "${1}_${2}"))
	return secretName.MatchString(words) && !harmlessName.MatchString(words) && !harmlessValue.MatchString(text)
}
