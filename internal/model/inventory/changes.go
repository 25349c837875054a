package inventory

// Changes says what commands that are not followed may do to something after it is declared. Each field is a reason, or empty.
// Unlike a Doubt, a change weakens only the links that draw on the part that is changed.
type Changes struct {
	// Account is for which account a pod runs as, or which identity an account names.
	Account string
	// Pod is for what else a pod needs to be given a token and to use it.
	Pod string
	// Trust is for whom an identity, credential or binding lets in.
	Trust string
}
