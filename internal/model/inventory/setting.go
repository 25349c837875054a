package inventory

import (
	"slices"
	"strings"
)

// A SettingKind is one of the ways in which files speak of identity.
type SettingKind uint8

// The kinds.
const (
	// AnnotationSetting names an account's identity, and LabelSetting asks for a pod's token.
	AnnotationSetting SettingKind = iota
	LabelSetting
	// TrustSetting is a subject, a member or an association.
	TrustSetting
	// JobSetting is the subject of a CI job.
	JobSetting
)

// A Setting is a line that a plain search has found to speak of identity.
type Setting struct {
	At   Pos
	Kind SettingKind
	// Block is the address of the Terraform resource or module call that it stands in, or "".
	Block string
	// Language is empty for the ones that idpath reads.
	Language string
	Slip     Slip
	// ReadBy lists the units that have read its file.
	ReadBy []*Unit
}

// A Slip is a way of writing an annotation or label that its file's language refuses.
type Slip uint8

// The slips.
const (
	NoSlip Slip = iota
	// BareKey is a key without quotes in HCL, which reads it as a division of two references.
	BareKey
	// ColonInValue is a value without quotes in YAML that holds a colon and a space.
	ColonInValue
)

// A Blank is a variable that a deployer was not given, and left out of a value.
type Blank struct {
	Variable string
	In       *Node
	By       *Meta
	// Unsure is set when a source that is not in view could hold it.
	Unsure bool
}

// IsIdentityKey reports whether an annotation's key is one that names an identity.
func IsIdentityKey(key string) bool {
	return key == AWSRoleARN || key == AzureClientID || key == GCPAccount
}

// EndsIn reports whether a key ends in one of some words, in any case.
func EndsIn(key string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(key[max(0, len(key)-len(word)):], word) })
}

// HasIdentityKey reports whether a document has such an annotation, or has it as a label.
func HasIdentityKey(doc *Node) bool {
	for _, key := range IdentityKeys {
		if doc.String("metadata", "annotations", key)+doc.String("metadata", "labels", key) != "" {
			return true
		}
	}
	return false
}

// An Unfilled is a variable or placeholder that a script sends to a cluster or a cloud as it stands.
type Unfilled struct {
	Text string
	// At is where it is written, and By the command that sends it or leaves it out.
	At, By Origin
	// Unexported is set when envsubst writes nothing in its place.
	Unexported bool
	// Sure is false when something that is not followed may fill it in.
	Sure bool
	// It is in an Account, or else in the trust of an Identity.
	Account  *Object
	Identity *Identity
}
