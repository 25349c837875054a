package emulator

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// This file tells what a data call does, and refuses one that the files do not allow. A call that is not recognised is let through.

// A Call is what a request asks to do. Its Action is empty when that is not known.
type Call struct {
	Action, Resource string
	Context          []inventory.ContextKey
}

// A Refusal is the reason why the files surely do not allow a call.
type Refusal struct {
	Why string
	// Layer is the kind of AWS policy that refuses, and Explicit is set when a Deny does.
	Layer    string
	Explicit bool
	// ByPolicy is set for a key vault that uses access policies.
	ByPolicy bool
}

// refusalOf judges a call of an identity, which may be nil, and reports a refusal under the cloud's code.
func (c *Cloud) refusalOf(r *http.Request, identity *Identity, call Call, code string) *Refusal {
	if identity == nil || identity.Judge == nil || call.Action == "" {
		return nil
	}
	refusal := identity.Judge(call)
	if refusal != nil {
		c.refuse(hostOf(r), code, refusal.Why)
	}
	return refusal
}

// refusesAWS answers a call that a role may not make, and reports whether it did.
func (c *Cloud) refusesAWS(w http.ResponseWriter, r *http.Request, s *session, service string, call Call) bool {
	status, code := http.StatusBadRequest, "AccessDeniedException"
	switch service {
	case "s3", "sqs":
		status, code = http.StatusForbidden, "AccessDenied"
	case "sns":
		status, code = http.StatusForbidden, "AuthorizationError"
	}
	refusal := c.refusalOf(r, s.role, call, code)
	if refusal == nil {
		return false
	}
	caller, _, _ := s.caller()
	resource := strings.ReplaceAll(call.Resource, "-"+sym.Anything, "")
	writeAWSError(w, service, status, code, aws.DenialText(caller, call.Action, resource, cmp.Or(aws.Layer(refusal.Layer), aws.IdentityPolicy), refusal.Explicit))
	return true
}

var bucketHost = lazy.Compile(`^(?:(.+)\.)?s3(?:[.-][\w-]+){0,2}\.amazonaws\.com(?:\.cn)?$`)

// s3Actions is keyed by the method, whether there is a key, and the parameter that picks the operation.
// Source: "Required permissions for Amazon S3 API operations".
var s3Actions = map[string]string{
	"GET bucket": "ListBucket", "HEAD bucket": "ListBucket", "PUT bucket": "CreateBucket", "DELETE bucket": "DeleteBucket",
	"GET bucket location": "GetBucketLocation", "GET bucket uploads": "ListBucketMultipartUploads", "GET bucket versions": "ListBucketVersions",
	"GET object": "GetObject", "HEAD object": "GetObject", "PUT object": "PutObject", "DELETE object": "DeleteObject",
	"POST object uploads": "PutObject", "PUT object uploadId": "PutObject", "POST object uploadId": "PutObject", "DELETE object uploadId": "AbortMultipartUpload",
	"GET object tagging": "GetObjectTagging", "PUT object tagging": "PutObjectTagging",
}

// plainS3Parameters do not change which action a call needs.
var plainS3Parameters = []string{"x-id", "list-type", "prefix", "delimiter", "encoding-type", "max-keys", "marker", "continuation-token", "start-after", "fetch-owner", "partNumber"}

func s3Call(r *http.Request, partition string) Call {
	host := bucketHost.FindStringSubmatch(hostOf(r))
	if host == nil {
		return Call{}
	}
	path := strings.TrimPrefix(r.URL.Path, "/")
	if host[1] != "" {
		path = host[1] + "/" + path
	}
	bucket, key, _ := strings.Cut(path, "/")
	if bucket == "" {
		return Call{}
	}
	operation, resource := r.Method+" bucket", "arn:"+partition+":s3:::"+bucket
	if key != "" {
		operation, resource = r.Method+" object", resource+"/"+key
	}
	query := r.URL.Query()
	for name := range query {
		if !slices.Contains(plainS3Parameters, name) {
			operation += " " + name
		}
	}
	if s3Actions[operation] == "" {
		return Call{}
	}
	call := Call{Action: "s3:" + s3Actions[operation], Resource: resource}
	if query.Has("prefix") {
		call.Context = append(call.Context, inventory.ContextKey{Name: "s3:prefix", Values: query["prefix"]})
	}
	if operation == "PUT object" {
		const header = "x-amz-server-side-encryption"
		call.Context = append(call.Context, inventory.ContextKey{Name: "s3:" + header, Values: r.Header.Values(header)})
	}
	return call
}

// awsOperations lists, by service, the operations whose action has their own name. Source: "Actions, resources, and condition keys for AWS services".
var awsOperations = map[string]string{
	"secretsmanager": "GetSecretValue DescribeSecret PutSecretValue UpdateSecret DeleteSecret",
	"sqs":            "SendMessage SendMessageBatch ReceiveMessage DeleteMessage DeleteMessageBatch GetQueueAttributes PurgeQueue",
	"sns":            "Publish PublishBatch",
	"dynamodb":       "GetItem PutItem UpdateItem DeleteItem Query Scan DescribeTable",
	"ssm":            "GetParameter PutParameter DeleteParameter",
}

// awsCall reads a request that a role has signed. body is empty for S3.
func awsCall(r *http.Request, role *Identity, service string, body []byte) Call {
	own, _ := aws.ParseARN(role.ID)
	if service == "s3" {
		return s3Call(r, own.Partition)
	}
	var named struct{ SecretID, QueueURL, TopicARN, TableName, IndexName, Name string }
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	if form, _ := url.ParseQuery(string(body)); json.Unmarshal(body, &named) != nil { // the older protocol sends a form
		operation = form.Get("Action")
		named.QueueURL = form.Get("QueueUrl")
		named.TopicARN = form.Get("TopicArn")
	}
	if !slices.Contains(strings.Fields(awsOperations[service]), operation) {
		return Call{}
	}
	region := authorization.FindStringSubmatch(r.Header.Get("Authorization"))[2]
	arn := func(account, name string) string {
		return "arn:" + own.Partition + ":" + service + ":" + region + ":" + account + ":" + name
	}
	call := Call{Action: service + ":" + strings.TrimSuffix(operation, "Batch")}
	switch given, queue := cmp.Or(named.SecretID, named.TopicARN, named.TableName, named.Name), strings.Split(named.QueueURL, "/"); {
	case named.SecretID != "" && !strings.HasPrefix(given, "arn:"):
		call.Resource = arn(own.Account, "secret:"+given+"-"+sym.Anything)
	// A secret's ARN may be given without its ending.
	case named.SecretID != "":
		return Call{}
	case strings.HasPrefix(given, "arn:") && named.IndexName == "":
		call.Resource = given
	case len(queue) > 2:
		call.Resource = arn(queue[len(queue)-2], queue[len(queue)-1])
	case named.TableName != "" && named.IndexName == "":
		call.Resource = arn(own.Account, "table/"+given)
	case service == "ssm" && given != "" && !strings.Contains(given, ":"):
		call.Resource = arn(own.Account, "parameter/"+strings.TrimPrefix(given, "/"))
	default:
		return Call{}
	}
	return call
}

var blobVerbs = map[string]string{http.MethodGet: "read", http.MethodHead: "read", http.MethodPut: "write", http.MethodDelete: "delete"}

// azureCall reads a request to a vault, a store, a blob service or Resource Manager.
// Source: "Permissions for calling data operations" in the Storage REST reference, and "Azure permissions".
func azureCall(r *http.Request) Call {
	id, query := azure.IDOfURL("https://"+hostOf(r)+r.URL.EscapedPath()), r.URL.Query()
	first, rest, _ := strings.Cut(strings.Trim(r.URL.Path, "/"), "/")
	isGet, verb := r.Method == http.MethodGet, blobVerbs[r.Method]
	account := storageAccountPath.FindStringSubmatch(r.URL.Path)
	call := Call{Resource: id}
	switch kind, _ := azure.Named(id); {
	case account != nil && account[2] != "":
		return Call{Action: azure.ListKeysOf, Resource: azure.ResourceID(inventory.StorageAccount, account[1])}
	case kind == inventory.AppConfiguration && isGet && first == "kv":
		call.Action = azure.ReadKeyValues
	case kind == inventory.KeyVault && isGet && first == "secrets" && (rest == "" || strings.HasSuffix(rest, "/versions")):
		call.Action = azure.ListSecrets
	case kind == inventory.KeyVault && isGet && first == "secrets":
		call.Action = azure.GetSecret
	case kind != inventory.StorageAccount || first == "" || verb == "":
	case rest != "" && slices.Contains([]string{"", "block", "blocklist", "metadata", "properties", "lease"}, query.Get("comp")), query.Get("comp") == "list":
		call.Action = azure.OnBlobs(verb)
	case rest == "" && !query.Has("comp"):
		call.Action = azure.OnContainers(verb)
	}
	return call
}

// refusesAzure answers a call that an identity may not make, and reports whether it did. The texts are as public logs have them.
func (c *Cloud) refusesAzure(r *http.Request, identity *Identity, fail func(status int, code, text string)) bool {
	call := azureCall(r)
	refusal := c.refusalOf(r, identity, call, "403")
	if refusal == nil {
		return false
	}
	caller := "appid=" + identity.ID + ";oid=" + identity.ObjectID + ";iss=https://sts.windows.net/" + identity.Tenant + "/"
	code, text := "Forbidden", ""
	switch kind, name := azure.Named(call.Resource); {
	case call.Action == azure.ListKeysOf:
		code = "AuthorizationFailed"
		text = "The client '" + identity.ID + "' with object id '" + identity.ObjectID + "' does not have authorization to perform action '" + call.Action +
			"' over scope '" + strings.TrimSuffix(r.URL.Path, "/listKeys") + "' or the scope is invalid. If access was recently granted, please refresh your credentials."
	case kind == inventory.StorageAccount:
		code, text, _ = strings.Cut(azure.Denial(call.Action), ": ")
	case kind == inventory.KeyVault && refusal.ByPolicy:
		text = "The user, group or application '" + caller + "' does not have " + strings.Replace(azure.PolicyPermission(call.Action), "/", " ", 1) +
			" permission on key vault '" + name + ";location=westeurope'."
	case kind == inventory.KeyVault:
		text = "Caller is not authorized to perform action on resource.\r\nCaller: " + caller + "\r\nAction: '" + call.Action + "'\r\nAssignment: (not found)\r\nVault: " + name + ";location=westeurope\r\n"
	}
	fail(http.StatusForbidden, code, text)
	return true
}

// googleRoutes gives the permission for a method and a path. The groups are a bucket and an object, or else the resource's name.
// Source: "IAM permissions for JSON methods" in the Cloud Storage documentation, and the Secret Manager and Pub/Sub references.
var googleRoutes = []struct {
	route      *lazy.Regexp
	permission string
}{
	{lazy.Compile(`^GET (?:/download)?/storage/v1/b/([^/]+)/o/([^/]+)$`), "storage.objects.get"},
	{lazy.Compile(`^DELETE /storage/v1/b/([^/]+)/o/([^/]+)$`), "storage.objects.delete"},
	{lazy.Compile(`^GET /storage/v1/b/([^/]+)/o$`), "storage.objects.list"},
	{lazy.Compile(`^POST /upload/storage/v1/b/([^/]+)/o$`), "storage.objects.create"},
	{lazy.Compile(`^GET /storage/v1/b/([^/]+)$`), "storage.buckets.get"},
	{lazy.Compile(`^GET /v1/(projects/[^/]+/secrets/[^/]+/versions/[^/]+):access$`), "secretmanager.versions.access"},
	{lazy.Compile(`^POST /v1/(projects/[^/]+/topics/[^/]+):publish$`), "pubsub.topics.publish"},
	{lazy.Compile(`^POST /v1/(projects/[^/]+/subscriptions/[^/]+):(?:pull|acknowledge)$`), "pubsub.subscriptions.consume"},
}

// googleRefusal is the text with which a call of a service account is refused, or "".
func (c *Cloud) googleRefusal(r *http.Request, email string) string {
	for _, known := range googleRoutes {
		m := known.route.FindStringSubmatch(r.Method + " " + r.URL.EscapedPath())
		if m == nil {
			continue
		}
		call := Call{Action: known.permission, Resource: m[1]}
		text := "Permission '" + call.Action + "' denied for resource '" + call.Resource + "' (or it may not exist)."
		switch gcp.Service(call.Action) {
		case "storage":
			call.Resource = gcp.Bucket(m[1])
			thing := "object"
			if call.Action == "storage.buckets.get" || call.Action == "storage.objects.list" {
				thing = "bucket"
			}
			text = email + " does not have " + call.Action + " access to the Google Cloud Storage " + thing + ". " + gcp.Denial(call.Action)
		case "pubsub":
			text = "User not authorized to perform this action."
		}
		if c.refusalOf(r, c.Find(inventory.GCP, email), call, "403") != nil {
			return text
		}
	}
	return ""
}
