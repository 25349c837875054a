package awscheck

import (
	"cmp"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// HopRefused is a refused sts:AssumeRole.
var HopRefused = &finding.Rule{
	ID:       "aws-role-hop-refused",
	Link:     finding.Trust,
	Severity: finding.Error,
	Only:     finding.InLogs,
	Title:    "The workload's role may not assume a second role",
	Doc: "The sign-in worked, and the program then asked for another role. That role's trust policy must name the first. " +
		"The first needs sts:AssumeRole on it too, unless the trust names it by its ARN and both are in one account.",
}

// HopToSelf is a role that is asked to assume itself.
var HopToSelf = &finding.Rule{
	ID:       "aws-role-assumes-itself",
	Link:     finding.Client,
	Severity: finding.Error,
	Only:     finding.InLogs,
	Title:    "The program assumes the role that it already has",
	Doc: "A role in the program's own settings makes it call AssumeRole after it has signed in, and a role does not trust itself by default. " +
		"Remove that setting, since the ServiceAccount already gives the pod the role.",
}

// The forms are those of https://docs.aws.amazon.com/IAM/latest/UserGuide/troubleshoot_access-denied.html.
var (
	notAuthorized = lazy.Compile(`is not authorized to (?:perform:? "?(?P<action>[a-zA-Z][\w-]*:[A-Z]\w*)(?P<cut>\.\.\.|…)?"?(?: on resource:? "?(?P<resource>[^\s"']+))?|\w*)`)
	callerWord    = lazy.Compile(`(arn:aws\S+) $`)
	callerARN     = lazy.Compile(`^arn:(aws[a-z-]*):(?:sts|iam)::([^:]*):(assumed-role|user)/(.*?)["']?$`)
	resourceARN   = lazy.Compile(`^(\*|arn:aws[a-z-]*:[a-z0-9-]+:[a-z0-9*-]*:(?:\d{12}|aws|\*)?:[\w+=.@/:*!#$%~-]*[\w*/=-])[.,;:)\]}]*$`)
	wholeCaller   = lazy.Compile(`^(arn:aws[a-z-]*:iam::\d{12}:(?:role|user)/[\w+=,.@/-]+)$`)
	refusedBy     = lazy.Compile(`^"? ?(?:because no|(with an explicit deny)(?: in an?)?) ?(identity-based policy|resource-based policy|permissions boundary|session policy|VPC endpoint policy|service control policy|resource control policy|role trust policy)?`)

	// An instance profile's session is named after the instance.
	instanceSession = lazy.Compile(`^i-(?:[0-9a-f]{8,17}\b|[0-9a-f]*[xX*.<…])`)
	// EKS names the sessions of Pod Identity eks-CLUSTER-POD-UUID. With a token file, botocore, the Java and JavaScript SDKs and Go's, which takes the time, each have a default.
	// An instance's credentials never have such a name.
	ownSession = lazy.Compile(`^(?:eks-.+-[0-9a-f]{8}-|botocore-session-\d|aws-sdk-(?:java|js)-|\d{19}\b)`)

	// The codes and texts that name nothing. Java's file system and Spring have an AccessDeniedException too.
	bareDenial = lazy.Compile(`(?:^|[^.\w]|model\.)(?:AccessDenied(?:Exception)?|UnauthorizedOperation)\b|Access Denied(?: *$|[^ \w]| [^f])|Access to KMS is not allowed|` +
		`You are not authorized to perform this operation|\(403\) when calling the \w+ operation|operation error S3: \w+, https response error StatusCode: 403|` +
		`Service: (?:Amazon )?S3[,;] Status Code: 403|does not exist in this region, or you are not allowed to access`)
	s3Operation = lazy.Compile(`(?:when calling the |operation error S3: )(\w+)`)
)

// s3Actions gives the action that an operation needs, since S3's older denials name only the latter.
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/using-with-s3-policy-actions.html
var s3Actions = map[string]string{
	"GetObject": "s3:GetObject", "HeadObject": "s3:GetObject", "DeleteObject": "s3:DeleteObject",
	"PutObject": "s3:PutObject", "CreateMultipartUpload": "s3:PutObject", "UploadPart": "s3:PutObject",
	"ListObjects": "s3:ListBucket", "ListObjectsV2": "s3:ListBucket", "HeadBucket": "s3:ListBucket", "ListBuckets": "s3:ListAllMyBuckets",
}

// Denials reads AWS's denials in a text that has single spaces.
func Denials(text string) (all []check.Denial) {
	for _, m := range check.FindAll(notAuthorized, text) {
		d := check.Denial{Cloud: inventory.AWS, Kind: check.SomeCaller, Resource: check.IfWhole(resourceARN, m.Group("resource"))}
		if m.Group("cut") == "" {
			d.Action = m.Group("action")
		}
		caller := check.FirstGroup(callerWord, m.Before())
		// A refused token is a fault of the trust, and has its own symptoms.
		if d.Action == aws.AssumeWithWebIdentity || caller == "" && d.Action == "" {
			continue
		}
		readCaller(&d, caller)
		reason := refusedBy.FindStringSubmatch(m.After())
		if reason != nil {
			d.Limit = limitOf(reason[1] != "", reason[2])
			d.Layer = reason[2]
		}
		// A reason straight after the action shows that no resource was cut off: the action takes none.
		if reason != nil && m.Group("resource") == "" && d.Action != "" {
			d.ID = "*"
		}
		all = append(all, withCauses(d))
	}
	if all != nil {
		return all
	}
	for _, m := range check.FindAll(bareDenial, text) {
		operation := check.FirstGroup(s3Operation, m.Before()+m.Text()+m.After())
		all = append(all, withCauses(check.Denial{Cloud: inventory.AWS, Kind: check.SomeCaller, Action: s3Actions[operation], Bare: true}))
	}
	return all
}

// readCaller leaves the session's name out, since the program chooses it.
func readCaller(d *check.Denial, word string) {
	arn := callerARN.FindStringSubmatch(word)
	if arn == nil {
		return
	}
	prefix, name := "arn:"+arn[1]+":iam::"+arn[2], arn[4]
	if arn[3] == "user" {
		d.Kind = check.KeyCaller
		d.Caller = check.IfWhole(wholeCaller, prefix+":user/"+name)
		return
	}
	role, session, _ := strings.Cut(name, "/")
	d.Caller = check.IfWhole(wholeCaller, prefix+":role/"+role)
	if caller, ok := aws.ParseARN(d.Caller); ok {
		d.Is = func(m *sym.Matcher, i *inventory.Identity) sym.Tri {
			own, _ := aws.ParseARN(i.ID.Text)
			if own.Name == "" && i.Name.Text == "" {
				return sym.Maybe
			}
			return m.Match(cmp.Or(i.Name.Text, own.Name), caller.Name).And(m.Match(cmp.Or(own.Account, i.Account), caller.Account))
		}
	}
	switch {
	case instanceSession.MatchString(session):
		d.Kind = check.NodeCaller
	case ownSession.MatchString(session):
		d.Kind = check.WorkloadCaller
	}
}

// limitOf is "" for the refusal that one more grant lifts.
func limitOf(explicit bool, layer string) string {
	switch {
	case explicit && layer == "":
		return "an explicit deny"
	case explicit:
		return "an explicit deny in the " + layer
	case layer == "" || layer == string(aws.IdentityPolicy):
		return ""
	}
	return "the " + layer
}

func withCauses(d check.Denial) check.Denial {
	hop := d.Action == aws.AssumeRole || d.Action == aws.TagSession
	switch {
	case d.Kind == check.NodeCaller:
		d.Causes = []*finding.Rule{crosscloud.NodeIdentityUsed}
		d.Like = aws.ErrNoCredentials
	case d.Kind == check.KeyCaller:
		d.Causes = []*finding.Rule{StaticCredentials.Rule, crosscloud.GrantMissing.Rule}
	case hop && sameRole(d.Caller, d.Resource):
		d.Causes = []*finding.Rule{HopToSelf, HopRefused}
		d.Limit = "the role's own trust policy"
	case hop && (d.Limit == "" || d.Layer == "role trust policy"):
		d.Causes = []*finding.Rule{HopRefused, crosscloud.GrantMissing.Rule}
	case d.Limit != "":
		d.Causes = []*finding.Rule{crosscloud.RequestLimited}
	case d.Caller == "" && d.Kind == check.SomeCaller:
		d.Causes = []*finding.Rule{crosscloud.GrantMissing.Rule, crosscloud.NodeIdentityUsed, ClientSkipsToken, crosscloud.GrantDoesNotWork.Rule}
	default:
		d.Causes = []*finding.Rule{crosscloud.GrantMissing.Rule, crosscloud.GrantDoesNotWork.Rule}
	}
	return d
}

// sameRole ignores paths, which a session's ARN leaves out.
func sameRole(a, b string) bool {
	x, ok := aws.ParseARN(a)
	y, _ := aws.ParseARN(b)
	return ok && x.Account == y.Account && x.Name == y.Name
}
