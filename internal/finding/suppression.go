package finding

// A Suppression is the user's word that a finding is not to be reported.
type Suppression struct {
	Rule, Reason string
	// Files is a pattern, and Workload is KIND/NAME. What is left empty matches all.
	Files, Workload, Namespace string
	// Lines are the first and last that a comment covers.
	Lines [2]int
	At    Location
}
