package gcp

import (
	"strings"

	"github.com/idpath/idpath/internal/shell"
)

// gcloud's commands. None removes a trust.

// clusterParts splits projects/P/locations/L/clusters/C.
func clusterParts(id string) (project, location, name string) {
	parts := append(strings.Split(id, "/"), make([]string, 6)...)
	return parts[1], parts[3], parts[5]
}

// PoolCommand gives a cluster its workload pool.
func PoolCommand(clusterID string) string {
	project, location, name := clusterParts(clusterID)
	return shell.Command("gcloud container clusters update", name, "--project", project, "--location", location, "--workload-pool", project+PoolSuffix)
}

// NodePoolCommand makes a node pool run the GKE metadata server.
func NodePoolCommand(clusterID, pool string) string {
	project, location, name := clusterParts(clusterID)
	return shell.Command("gcloud container node-pools update", pool, "--cluster", name, "--project", project, "--location", location, "--workload-metadata", "GKE_METADATA")
}

// TrustCommand lets a principal act as a service account.
func TrustCommand(email string, p Principal) string {
	return shell.Command("gcloud iam service-accounts add-iam-policy-binding", email, "--role", WorkloadIdentityUser, "--member", p.Member())
}
