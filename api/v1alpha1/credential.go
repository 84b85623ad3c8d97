package v1alpha1

// PublicSuffix follows the name of a Secret's key that holds a generated private key, in the name of the one with its public half.
const PublicSuffix = ".pub"

// Generate describes generated values.
// +kubebuilder:validation:XValidation:rule="!(has(self.alphabet) || has(self.require)) || !has(self.type) || self.type == 'Password'",message="alphabet and require are for type Password"
// +kubebuilder:validation:XValidation:rule="!has(self.bits) || (has(self.type) && ((self.type == 'ECDSA' && self.bits <= 521) || (self.type == 'RSA' && self.bits >= 2048)))",message="bits is 256, 384 or 521 for type ECDSA, and 2048, 3072 or 4096 for type RSA"
type Generate struct {
	// Type of the value; Password by default. A private key is in PKCS #8 and PEM, with its public half under <key>.pub.
	// +optional
	Type ValueType `json:"type,omitempty"`

	// Length of a Password in characters, or the number of random bytes that Hex and Base64 encode. Keys ignore it.
	// +kubebuilder:default=32
	// +kubebuilder:validation:Minimum=8
	// +kubebuilder:validation:Maximum=1024
	// +optional
	Length int32 `json:"length,omitempty"`

	// Alphabet lists the printable ASCII characters to draw from. The default is letters and digits,
	// which RDS and connection URLs accept as they are, and also -._~ if a Symbol is required.
	// +kubebuilder:validation:MinLength=2
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[!-~]+$`
	// +optional
	Alphabet string `json:"alphabet,omitempty"`

	// Require lists classes of which every Password has a character.
	// +listType=set
	// +kubebuilder:validation:MaxItems=4
	// +optional
	Require []CharacterClass `json:"require,omitempty"`

	// Bits is the size of a key: 256 by default for ECDSA, and 3072 for RSA.
	// +kubebuilder:validation:Enum=256;384;521;2048;3072;4096
	// +optional
	Bits int32 `json:"bits,omitempty"`
}

// Keys lists the keys that a value for ref fills: ref, and the public half's if there is one. The receiver may be nil.
func (g *Generate) Keys(ref KeyReference) []KeyReference {
	if g == nil || (g.Type != ValueEd25519 && g.Type != ValueECDSA && g.Type != ValueRSA) {
		return []KeyReference{ref}
	}
	return []KeyReference{ref, {Name: ref.Name, Key: ref.Key + PublicSuffix}}
}

// ValueType is a kind of generated value.
// +kubebuilder:validation:Enum=Password;Hex;Base64;Ed25519;ECDSA;RSA
type ValueType string

// The types of value.
const (
	ValuePassword ValueType = "Password"
	ValueHex      ValueType = "Hex"
	ValueBase64   ValueType = "Base64"
	ValueEd25519  ValueType = "Ed25519"
	ValueECDSA    ValueType = "ECDSA"
	ValueRSA      ValueType = "RSA"
)

// CharacterClass is a class of ASCII characters.
// +kubebuilder:validation:Enum=Digit;Upper;Lower;Symbol
type CharacterClass string

// The classes of character.
const (
	ClassDigit  CharacterClass = "Digit"
	ClassUpper  CharacterClass = "Upper"
	ClassLower  CharacterClass = "Lower"
	ClassSymbol CharacterClass = "Symbol"
)

// Text is a template or a plain value for a key of a Secret. Anyone who may read the SecretRotation can read it.
// +kubebuilder:validation:MaxLength=16384
type Text string

// OutputName names an output of a root module.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[^\s.\[\]]+$`
type OutputName string

// Slot is one of two credentials that take turns. Silken generates its value, or the target mints it.
// +kubebuilder:validation:XValidation:rule="has(self.secretKeyRef) != has(self.resource)",message="set exactly one of secretKeyRef and resource"
// +kubebuilder:validation:XValidation:rule="has(self.outputs) == has(self.resource)",message="resource and outputs go together"
type Slot struct {
	// Name of the slot, for status.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// SecretKeyRef is where Silken keeps the slot's value, for a Workspace to read through an ephemeralVars entry of its own.
	// +optional
	SecretKeyRef *KeyReference `json:"secretKeyRef,omitempty"`

	// Resource mints the credential, and is replaced to renew it. Such a credential is in state: encrypt that.
	// +optional
	Resource *MintingResource `json:"resource,omitempty"`

	// Outputs names, for each key of the live Secret, the Workspace's output that fills it.
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.matches('^[-._a-zA-Z0-9]{1,200}$'))",message="each name must be valid as a key of a Secret"
	// +optional
	Outputs map[string]OutputName `json:"outputs,omitempty"`

	// Data are keys that the live Secret gets with this slot's value, such as its user name.
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.matches('^[-._a-zA-Z0-9]{1,253}$'))",message="each name must be valid as a key of a Secret"
	// +optional
	Data map[string]Text `json:"data,omitempty"`
}

// MintedKey is where the Secret silken-minted-<SecretRotation> has the output that fills a key of the live Secret.
func (s Slot) MintedKey(key string) string { return s.Name + "." + key }

// MintingResource names a resource of a Workspace.
type MintingResource struct {
	// Workspace is the name of a Workspace in the same namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Workspace string `json:"workspace"`

	// Address of one instance, as -replace takes it: aws_iam_access_key.a or aws_iam_access_key.this["a"].
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^[^\s.\[\]-][^\n]*\.[^\n]+$`
	Address string `json:"address"`
}
