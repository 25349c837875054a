package emulator

import (
	"cmp"
	"io"
	"net/http"
	"strings"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// GKE's metadata server is closed source. Its routes are those that Google's client libraries ask for.

const googleIssuer = "https://accounts.google.com"

func (n *Node) project() string { return strings.TrimSuffix(n.Pod.Pool, gcp.PoolSuffix) }

func (n *Node) nodeAccount() string {
	return sym.StandIn(sym.Number, n.project()) + "-compute@developer.gserviceaccount.com"
}

func (c *Cloud) serveGoogleMetadata(w http.ResponseWriter, r *http.Request) {
	n, email := &c.Node, cmp.Or(c.Node.GoogleAccount, c.Node.Pod.Pool)
	w.Header().Set("Metadata-Flavor", "Google")
	w.Header().Set("Server", "GKE Metadata Server")
	if n.Kind == GCE {
		email = n.nodeAccount()
		w.Header().Set("Server", gcp.NodeServer)
	}
	path := strings.TrimPrefix(r.URL.Path, "/computeMetadata/v1")
	for _, account := range []string{"default", email} {
		path = strings.Replace(path, "/instance/service-accounts/"+account+"/", "/account/", 1)
	}
	texts := map[string]string{
		"/": "computeMetadata/\n", "/account/email": email, "/project/project-id": n.project(), "/project/numeric-project-id": sym.StandIn(sym.Number, n.project()),
		"/instance/attributes/cluster-name": n.Pod.Cluster, "/universe/universe-domain": "googleapis.com", "/instance/service-accounts/": "default/\n" + email + "/\n",
	}
	switch text, found := texts[path]; {
	case r.Header.Get("Metadata-Flavor") != "Google" && r.URL.Path != "/":
		http.Error(w, `Missing required header "Metadata-Flavor": "Google"`, http.StatusForbidden)
	case found:
		if n.Kind == GCE && path == "/account/email" {
			c.noteGoogleNode(email)
		}
		_, _ = io.WriteString(w, text) // the caller has gone
	case path == "/account/":
		w.Header().Set("Content-Type", "application/json") // Python compares it whole
		_, _ = io.WriteString(w, `{"aliases":["default"],"email":"`+email+`","scopes":["https://www.googleapis.com/auth/cloud-platform"]}`)
	case path == "/account/token" || path == "/account/identity":
		c.serveGoogleToken(w, r, email, path == "/account/identity")
	default:
		http.NotFound(w, r)
	}
}

func (c *Cloud) serveGoogleToken(w http.ResponseWriter, r *http.Request, email string, idToken bool) {
	const service = "GKE metadata server"
	n, account := &c.Node, c.Find(inventory.GCP, email)
	switch {
	case n.Kind == GCE:
		c.noteGoogleNode(email)
	case n.GoogleAccount == "" && idToken:
		c.refuse(service, "404", "an ID token needs a Google service account, and the pod's account names none")
		http.Error(w, "Your Kubernetes service account ("+n.Pod.Namespace+"/"+n.Pod.Name+") is not annotated with a target Google service account, "+
			"which is a requirement for retrieving Identity Tokens using Workload Identity.", http.StatusNotFound)
		return
	case n.GoogleAccount == "":
		c.accept(service, "signed in as the Kubernetes account itself, "+n.Pod.Member()+", since it names no Google service account")
	case account == nil:
		c.refuse(service, "404", "there is no Google service account "+email)
		http.Error(w, strings.Replace(gcp.ErrNoAccount, "<email>", email, 1), http.StatusNotFound)
		return
	default:
		d, why := gcp.Decide(&sym.Matcher{}, n.Pod, account.Bindings), "no binding on "+account.Address+" lets "+n.Pod.Member()+" act as it"
		if account.Disabled {
			d.Accepted, why = sym.No, account.Address+" is disabled"
		}
		if d.Accepted == sym.No {
			c.refuse(service, "403", why)
			http.Error(w, gcp.ErrNoBinding+"\nThis error could be caused by a missing IAM policy binding on the target IAM service account.", http.StatusForbidden)
			return
		}
		c.accept(service, n.Pod.Member()+" signed in as "+account.Address+undecided(d.Accepted))
	}
	claims := validFor(tokenLife)
	claims.Issuer = googleIssuer
	claims.Subject = email
	claims.Audience = jwt.Audience{"https://googleapis.com"}
	if idToken {
		claims.Audience = jwt.Audience{r.FormValue("audience")}
		_, _ = io.WriteString(w, c.sign(claims, map[string]any{"email": email})) // the caller has gone
		return
	}
	writeJSON(w, http.StatusOK, object{"access_token": c.sign(claims), "expires_in": int(tokenLife.Seconds()), "token_type": "Bearer"})
}

func (c *Cloud) serveGoogleData(w http.ResponseWriter, r *http.Request) {
	fail := func(status int, name, text string) {
		writeJSON(w, status, object{"error": object{"code": status, "status": name, "message": text}})
	}
	switch a, err := c.bearer(r, googleIssuer, hostOf(r)); {
	case err != nil:
		c.refuse(hostOf(r), "401", err.Error())
		fail(http.StatusUnauthorized, "UNAUTHENTICATED", "Request had invalid authentication credentials.")
	case a.Subject == c.Node.nodeAccount():
		c.refuse(hostOf(r), "403", "the caller is the node's account, which is taken to have no access")
		fail(http.StatusForbidden, "PERMISSION_DENIED", a.Subject+" does not have access.")
	default:
		if text := c.googleRefusal(r, a.Subject); text != "" {
			fail(http.StatusForbidden, "PERMISSION_DENIED", text)
			return
		}
		c.noteNotEmulated(r, a.Subject, "")
		// Google's clients retry every 5xx.
		fail(http.StatusBadRequest, "UNIMPLEMENTED", notEmulated)
	}
}

func (c *Cloud) noteGoogleNode(email string) {
	c.refuse("GCE metadata server", "", "the GKE metadata server does not answer this pod, so it acts as its node, "+email)
}
