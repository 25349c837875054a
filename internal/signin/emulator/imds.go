package emulator

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// AgentPath is where the EKS Pod Identity agent answers.
const AgentPath = "/v1/credentials"

// serveNode is everything that a program reaches with no name lookup: the metadata address, the agent and the emulator's own port.
func (c *Cloud) serveNode(w http.ResponseWriter, r *http.Request) {
	switch path := strings.ToLower(strings.TrimSuffix(r.URL.Path, "/")); {
	case path == tokenPath && c.MintsTokens && r.Method == http.MethodPost:
		c.serveMint(w, r)
	case path == JobTokenPath && c.Job != nil:
		c.serveJobToken(w, r)
	case path == AgentPath:
		c.serveAgent(w, r)
	case path == "" && (r.Method == http.MethodPost || r.URL.Query().Has("Action")):
		c.serveAWS(w, r)
	case c.Node.Kind == GKE || c.Node.Kind == GCE:
		c.serveGoogleMetadata(w, r)
	case c.Node.Kind == EKS:
		// With the usual hop limit of 1 a pod gets no session token, and so no node role.
		if strings.Contains(path, "security-credentials") {
			c.refuse("EC2 metadata", "401", "the program found no role of the pod's, and fell through to its node")
		}
		w.Header().Set("Server", "EC2ws")
		status := http.StatusUnauthorized
		if r.Method == http.MethodPut {
			status = http.StatusMethodNotAllowed
		}
		w.WriteHeader(status)
	case path == azure.AppServicePath || path == azure.IMDSPath && c.Node.Kind != AppService:
		c.serveManagedIdentity(w, r, path == azure.AppServicePath)
	case path == "/metadata/instance" && (c.Node.Kind == VirtualMachine || c.Node.Kind == AADPodIdentity) && r.Header.Get("Metadata") == "true":
		writeJSON(w, http.StatusOK, object{"compute": object{"name": "vm", "azEnvironment": "AzurePublicCloud"}})
	default:
		http.NotFound(w, r)
	}
}

func (c *Cloud) serveManagedIdentity(w http.ResponseWriter, r *http.Request, appService bool) {
	const service = "managed identity"
	fail := func(status int, text string) {
		writeJSON(w, status, object{"error": "invalid_request", "error_description": text})
	}
	query := r.URL.Query()
	asked := cmp.Or(query.Get("client_id"), query.Get("object_id"), query.Get("principal_id"), query.Get("msi_res_id"), query.Get("mi_res_id"))
	identity, problem := c.Node.choose(asked)
	if sidecar := c.Node.Sidecar; sidecar != nil {
		identity = c.Find(inventory.Azure, cmp.Or(asked, sidecar.ClientID))
		problem = "AADSTS700016: Application was not found in the directory."
		if identity != nil {
			if d := azure.Decide(&sym.Matcher{}, sidecar.Token, identity.Credentials); d.Accepted == sym.No {
				identity, problem = nil, d.Message
			}
		}
	}
	switch {
	case identity == nil && c.Node.Sidecar != nil:
		code, why, _ := strings.Cut(problem, ": ")
		c.refuse("the webhook's proxy", code, why)
		http.Error(w, problem, http.StatusInternalServerError)
	case appService && r.Header.Get("X-Identity-Header") != c.Secret:
		fail(http.StatusUnauthorized, "X-IDENTITY-HEADER is missing or wrong")
	case !appService && r.Header.Get("Metadata") != "true":
		fail(http.StatusBadRequest, "Required metadata header not specified")
	case query.Get("api-version") == "" || query.Get("resource") == "":
		fail(http.StatusBadRequest, "Required query variable 'api-version' or 'resource' is missing")
	case identity == nil && c.Node.Kind == AADPodIdentity:
		// The real agent tries for 80 seconds first.
		c.refuse("AAD Pod Identity", "404", "no binding gives the pod "+cmp.Or(asked, "an identity"))
		http.Error(w, fmt.Sprintf("getting assigned identities for pod %s/%s in CREATED state failed after 16 attempts, retry duration [5]s, error: <nil>. "+
			"Check MIC pod logs for identity assignment errors", c.Node.Pod.Namespace, c.Node.Pod.Name), http.StatusNotFound)
	case identity == nil:
		c.refuse(service, "400", "the host was asked for "+cmp.Or(asked, "its identity")+": "+problem)
		fail(http.StatusBadRequest, problem)
	default:
		if identity.OfNode {
			c.refuse(service, "", "the program used no token of the pod's, and fell through to "+identity.Address)
		} else {
			c.accept(service, "signed in as "+identity.Address)
		}
		now := time.Now()
		reply := map[string]string{
			"access_token": c.accessToken(identity, query.Get("resource")), "expires_on": fmt.Sprint(now.Add(tokenLife).Unix()),
			"resource": query.Get("resource"), "token_type": "Bearer", "client_id": identity.ID,
		}
		if !appService {
			reply["refresh_token"] = ""
			reply["expires_in"] = fmt.Sprint(tokenLife.Seconds())
			reply["not_before"] = fmt.Sprint(now.Unix())
		}
		writeJSON(w, http.StatusOK, reply)
	}
}

// choose returns the identity that a request means, or the metadata service's words for why there is none.
func (n *Node) choose(asked string) (*Identity, string) {
	all := n.Attached
	if n.System != nil {
		all = append([]*Identity{n.System}, all...)
	}
	i := slices.IndexFunc(all, func(i *Identity) bool {
		return asked == "" || strings.EqualFold(i.ID, asked) || strings.EqualFold(i.ObjectID, asked) || strings.EqualFold(i.ResourceID, asked)
	})
	switch {
	case n.Kind == AppService && (i < 0 || asked == "" && n.System == nil):
		return nil, azure.ErrNoSuchManagedIdentity
	case i < 0:
		return nil, "Identity not found"
	case asked == "" && n.System == nil && len(all) > 1 && n.Kind != AADPodIdentity:
		return nil, azure.ErrSeveralIdentities
	}
	return all[i], ""
}
