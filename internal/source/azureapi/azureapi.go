// Package azureapi reads Azure Resource Manager and Microsoft Graph with the user's own sign-in.
// The reads are plain GETs through the SDK's pipeline, which signs them and waits out throttling.
package azureapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/source"
)

// A Reader reads one tenant.
type Reader struct {
	*source.Reading

	once       sync.Once
	arm, graph *service
	// subscriptions come likeliest first.
	subscriptions []string
	// lists holds, by URL, a function that gives that list, so that each is read once.
	lists sync.Map
}

type service struct {
	base     string
	pipeline runtime.Pipeline
}

var (
	subscriptionIn = lazy.Compile(`(?i)/subscriptions/([^/]+)`)
	cliCloud       = lazy.Compile(`(?s)\[cloud\]\s+name\s*=\s*(\w+)`)
)

// chosenCloud is the one that the SDK's, Terraform's or the Azure CLI's settings name.
func chosenCloud() azure.Cloud {
	home, _ := os.UserHomeDir() // without one there is no CLI configuration
	settings, _ := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("AZURE_CONFIG_DIR"), filepath.Join(home, ".azure")), "config"))
	name := cmp.Or(os.Getenv(azure.EnvAuthority), os.Getenv("AZURE_ENVIRONMENT"), os.Getenv("ARM_ENVIRONMENT"), os.Getenv("AZURE_CLOUD_NAME"))
	if m := cliCloud.FindSubmatch(settings); name == "" && m != nil {
		name = string(m[1])
	}
	return azure.CloudOf(name)
}

const callTimeout = time.Minute

// signIn reports whether there is a tenant to ask.
func (r *Reader) signIn(ctx context.Context) bool {
	r.once.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		where := chosenCloud()
		options := azcore.ClientOptions{
			Cloud: cloud.Configuration{ActiveDirectoryAuthorityHost: cmp.Or(os.Getenv(azure.EnvAuthority), where.Authority)}, Transport: http.DefaultClient,
			Retry: policy.RetryOptions{MaxRetries: 2, TryTimeout: callTimeout / 3},
		}
		credential, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options})
		if err == nil {
			_, err = credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{where.ARM + "/.default"}})
		}
		if err != nil {
			r.Fail(inventory.Azure, "Azure", "not signed in", "a sign-in to Azure (az login)", inventory.HidesIdentities)
			return
		}
		options.Retry.MaxRetries = 5
		open := func(base string) *service {
			bearer := runtime.NewBearerTokenPolicy(credential, []string{base + "/.default"}, nil)
			return &service{base, runtime.NewPipeline("idpath", "v1", runtime.PipelineOptions{PerRetry: []policy.Policy{bearer}}, &options)}
		}
		r.arm, r.graph = open(where.ARM), open(where.Graph)
		if m := subscriptionIn.FindStringSubmatch(r.ProviderID); m != nil {
			r.subscriptions = []string{m[1]}
		}
		all, err := list[struct{ SubscriptionID string }](ctx, r, r.arm, "/subscriptions?api-version=2022-12-01")
		if err != nil {
			r.fail("the subscriptions", "the Reader role on a subscription", err, inventory.HidesIdentities)
		}
		ids := []string{os.Getenv("AZURE_SUBSCRIPTION_ID"), os.Getenv("ARM_SUBSCRIPTION_ID")}
		for _, s := range all {
			ids = append(ids, s.SubscriptionID)
		}
		for _, id := range ids {
			if id != "" && !slices.Contains(r.subscriptions, id) {
				r.subscriptions = append(r.subscriptions, id)
			}
		}
	})
	return r.arm != nil
}

func (s *service) get(ctx context.Context, address string, into any) error {
	if strings.HasPrefix(address, "/") {
		address = s.base + address
	}
	// A link to the next page must not take the token elsewhere.
	if !strings.HasPrefix(strings.Replace(address, ":443/", "/", 1), s.base+"/") {
		return errors.New("a page's link leads to another host")
	}
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	request, err := runtime.NewRequest(ctx, http.MethodGet, address)
	if err != nil {
		return err
	}
	response, err := s.pipeline.Do(request)
	if err != nil {
		return err
	}
	defer runtime.Drain(response)
	if response.StatusCode != http.StatusOK {
		return runtime.NewResponseError(response)
	}
	return runtime.UnmarshalAsJSON(response, into)
}

// list follows every page. A page may be empty and still have a link.
func list[T any](ctx context.Context, r *Reader, s *service, address string) ([]T, error) {
	read, _ := r.lists.LoadOrStore(s.base+address, sync.OnceValues(func() (all []T, err error) {
		for seen := map[string]bool{"": true}; !seen[address]; {
			var page struct {
				Value     []T
				NextLink  string
				GraphLink string `json:"@odata.nextLink"`
			}
			if err := s.get(ctx, address, &page); err != nil {
				return all, err
			}
			seen[address] = true
			all, address = append(all, page.Value...), cmp.Or(page.NextLink, page.GraphLink)
		}
		return all, nil
	}))
	return read.(func() ([]T, error))()
}

func statusOf(err error) int {
	if response, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return response.StatusCode
	}
	return 0
}

func (r *Reader) fail(what, permission string, err error, hides inventory.Hides, handles ...string) {
	response, answered := errors.AsType[*azcore.ResponseError](err)
	if !answered {
		r.Fail(inventory.Azure, what, "Azure gave no answer", "another try", hides, handles...)
		return
	}
	reason := fmt.Sprint("Azure answered ", response.StatusCode, " ", response.ErrorCode)
	switch response.StatusCode {
	case http.StatusForbidden, http.StatusUnauthorized:
		r.Fail(inventory.Azure, what, "not allowed", permission, hides, handles...)
	case http.StatusBadRequest:
		// Such as a sovereign cloud's answer to an api-version that has not reached it. It would be the same next time.
		r.Fail(inventory.Azure, what, reason, "its Terraform as a path, with --no-cloud", hides, handles...)
	default:
		r.Fail(inventory.Azure, what, reason, "another try", hides, handles...)
	}
}

// A resource is any of ARM's, with the properties that are read of its kind.
type resource[P any] struct {
	ID, Name   string
	Properties P
}

// search lists a kind of resource in one subscription after another, until visit says that it has all that it wants.
// Each failure is recorded as a gap. It also returns the first that no role would mend, or nil.
func search[P any](ctx context.Context, r *Reader, kind, version string, hides inventory.Hides, visit func([]resource[P]) (done bool)) (failure error) {
	for _, subscription := range r.subscriptions {
		found, err := list[resource[P]](ctx, r, r.arm, "/subscriptions/"+subscription+"/providers/"+kind+"?api-version="+version)
		if err != nil && statusOf(err) != http.StatusNotFound {
			r.fail(kind+" in subscription "+subscription, "the permission "+kind+"/read, as in the Reader role", err, hides)
			if statusOf(err) != http.StatusForbidden {
				failure = cmp.Or(failure, err)
			}
		}
		if visit(found) {
			break
		}
	}
	return failure
}
