package emulator

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// Key Vault's secrets, for reading. https://learn.microsoft.com/rest/api/keyvault/secrets/get-secret/get-secret

var secretPath = lazy.Compile(`^/secrets(?:/([0-9A-Za-z-]+)(?:/([0-9A-Za-z-]+))?)?/?$`)

func (c *Cloud) serveVault(w http.ResponseWriter, r *http.Request) {
	identity := c.azureCaller(w, r, failInJSON(w))
	if identity == nil {
		return
	}
	asked := secretPath.FindStringSubmatch(r.URL.Path)
	if r.Method != http.MethodGet || asked == nil || asked[2] == "versions" {
		c.failNotEmulated(w, r, identity)
		return
	}
	all := c.entriesOf(inventory.KeyVault, r)
	base := "https://" + hostOf(r) + "/secrets/"
	enabled := object{"enabled": true}
	name := asked[1]
	if name == "" {
		list := []object{}
		for _, e := range all {
			list = append(list, object{"id": base + e.Name, "attributes": enabled})
		}
		c.accept(hostOf(r), fmt.Sprintf("%s listed the %d secrets that the files declare", identity.Address, len(all)))
		writeJSON(w, http.StatusOK, object{"value": list})
		return
	}
	// Secrets are often set by hand, so one that the files lack is taken to exist.
	why := identity.Address + " read the secret " + name + ", with a stand-in value"
	if !slices.ContainsFunc(all, func(e Entry) bool { return strings.EqualFold(e.Name, name) }) {
		why += "; the files do not declare it, so it is assumed"
	}
	c.accept(hostOf(r), why)
	writeJSON(w, http.StatusOK, object{"id": base + name + "/" + cmp.Or(asked[2], strings.Repeat("0", 32)), "value": standIn(name), "attributes": enabled})
}
