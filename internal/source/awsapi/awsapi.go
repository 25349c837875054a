// Package awsapi reads IAM and EKS with the user's own sign-in.
package awsapi

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/source"
)

// A Reader reads one account.
type Reader struct {
	*source.Reading

	once   sync.Once
	caller aws.ARN
	iam    *iam.Client
	eks    *eks.Client
	// asked holds the roles and providers that have been read.
	asked sync.Map
}

// regionIn finds a region in a host's name. The European Sovereign Cloud's start with eusc. Source: partitions.json in the SDK.
var regionIn = lazy.Compile(`\.((?:[a-z]{2}|eusc)(?:-[a-z]+)+-\d+)\.`)

const callTimeout = time.Minute

// signIn reports whether there is an account to ask.
func (r *Reader) signIn(ctx context.Context) bool {
	r.once.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, callTimeout/2)
		defer cancel()
		options := []func(*config.LoadOptions) error{config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}), config.WithRetryer(retryer), config.WithHTTPClient(httpClient())}
		if m := regionIn.FindStringSubmatch(r.Issuer + " " + r.Server); m != nil {
			options = append(options, config.WithRegion(m[1]))
		}
		settings, err := config.LoadDefaultConfig(ctx, options...)
		var who *sts.GetCallerIdentityOutput
		if err == nil {
			who, err = sts.NewFromConfig(settings).GetCallerIdentity(ctx, nil)
		}
		if err != nil {
			parts := strings.Split(err.Error(), ", ")
			r.Fail(inventory.AWS, "AWS", "not signed in: "+parts[len(parts)-1], "a sign-in to AWS (aws sso login, or AWS_PROFILE)", inventory.HidesIdentities|inventory.HidesIssuer|inventory.HidesAssociations)
			return
		}
		r.caller, _ = aws.ParseARN(sdk.ToString(who.Arn))
		r.caller.Account = sdk.ToString(who.Account)
		r.iam = iam.NewFromConfig(settings)
		r.eks = eks.NewFromConfig(settings)
	})
	return r.iam != nil
}

// httpClient is the SDK's own, but dials as the other clouds' readers do.
func httpClient() *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		if usual, ok := http.DefaultTransport.(*http.Transport); ok {
			t.DialContext = usual.DialContext
		}
	})
}

// retryer waits out throttling for longer than other failures, which are seldom brief.
func retryer() sdk.Retryer {
	return patient{retry.NewStandard(func(o *retry.StandardOptions) { o.MaxAttempts = 8 })}
}

type patient struct{ sdk.RetryerV2 }

func (p patient) RetryDelay(attempt int, err error) (time.Duration, error) {
	if attempt > 1 && retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err) != sdk.TrueTernary {
		return 0, err
	}
	return p.RetryerV2.RetryDelay(attempt, err)
}

func codeOf(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// fail records why an action, such as iam:GetRole, gave no answer.
func (r *Reader) fail(what, action string, err error, hides inventory.Hides, handles ...string) {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	switch {
	case strings.HasPrefix(codeOf(err), "AccessDenied") || answered && response.HTTPStatusCode() == http.StatusForbidden:
		r.Fail(inventory.AWS, what, "not allowed", "the permission "+action, hides, handles...)
	case answered && response.HTTPStatusCode() != 0:
		r.Fail(inventory.AWS, what, "AWS answered "+strings.TrimSpace(response.Response.Status+" "+codeOf(err)), "an answer to "+action, hides, handles...)
	default:
		r.Fail(inventory.AWS, what, "AWS gave no answer", "an answer to "+action, hides, handles...)
	}
}
