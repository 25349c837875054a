package aws_test

import (
	"slices"
	"testing"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/manifest"
)

// FuzzAllows holds the answer under any policy to laws that follow from IAM's order of evaluation.
func FuzzAllows(f *testing.F) {
	f.Add(`[{Effect: Allow, Action: "s3:Get*", Resource: "arn:aws:s3:::a/${aws:PrincipalTag/team, 'x'}/*"}, {Effect: Deny, NotAction: "s3:*", NotResource: ["*:b"]}]`, "s3:GetObject", "arn:aws:s3:::a/b/c")
	f.Add(`{Effect: Allow, Principal: {AWS: "111122223333"}, Action: "kms:*", Resource: "*", Condition: {"ForAnyValue:StringNotLikeIfExists": {k: [a, "b*"]}, "Null": {j: true}}}`, "kms:Decrypt", "arn:aws:kms:r:111122223333:key/a")
	f.Add(`{Effect: Deny, NotPrincipal: "*", Action: "*", Resource: "*", Condition: {NumericLessThan: {s3:TlsVersion: 1.2}, NotIpAddress: {k: 10.0.0.0/8}, DateEquals: {k: "2030-01-01"}}}`, "s3:ListBucket", "*")
	f.Fuzz(func(t *testing.T, statements, action, resource string) {
		table := sym.NewTable()
		docs, errs := manifest.Parse(table, "policy", []byte("Statement: "+statements))
		if len(errs) > 0 || len(docs) == 0 {
			return
		}
		given := inventory.ParsePolicy(docs[0])
		decide(table, given, registered("111122223333", aws.Audience))
		call := aws.Call{
			Role: "arn:aws:iam::111122223333:role/api", Action: action, Resource: resource, SameAccount: sym.Yes,
			Context: []inventory.ContextKey{{Name: "k", Values: []string{"10.0.0.1", "b"}}, {Name: "j"}, {Name: "aws:PrincipalTag/team", Values: []string{"b"}}},
		}
		allowed := func(layer aws.Layer, p *inventory.Policy, more ...*aws.Attached) sym.Tri {
			return aws.Allows(table.Matcher(), call, append(more, &aws.Attached{Layer: layer, Policy: p, Applies: sym.Yes})).Allowed
		}
		reversed := &inventory.Policy{Statements: slices.Clone(given.Statements), Open: given.Open}
		slices.Reverse(reversed.Statements)
		for _, layer := range []aws.Layer{aws.IdentityPolicy, aws.ResourcePolicy} {
			alone := allowed(layer, given)
			if other := allowed(layer, reversed); other != alone {
				t.Errorf("%s: %s, but %s with the statements reversed", layer, alone, other)
			}
			if bounded := allowed(layer, given, &aws.Attached{Layer: aws.Boundary, Policy: given, Applies: sym.Yes}); bounded > alone {
				t.Errorf("%s: a boundary turns %s into %s", layer, alone, bounded)
			}
			if allowed(layer, given, &aws.Attached{Layer: aws.IdentityPolicy, Applies: sym.Yes}) == sym.Yes {
				t.Errorf("%s: it is allowed beside a policy that is not known, and may deny it", layer)
			}
		}
		if got := allowed(aws.Boundary, given); got != sym.No {
			t.Errorf("a boundary alone gives %s", got)
		}
		aws.AllowsSome(table.Matcher(), call, []*aws.Attached{{Layer: aws.IdentityPolicy, Policy: given, Applies: sym.Yes}})
	})
}
