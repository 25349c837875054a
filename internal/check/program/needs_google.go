package program

import (
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
)

// Source of the permissions: each service's page on access control with IAM.

var gcsPermissions = map[use]string{
	reads:   "storage.objects.list storage.objects.get",
	writes:  "storage.objects.list storage.objects.get storage.objects.create",
	deletes: "storage.objects.list storage.objects.get storage.objects.create storage.objects.delete",
}

func (in *install) gcsBucket(name inventory.Value, permissions string) calls {
	return in.anyOne(in.on(inventory.Text(gcp.Bucket(in.orAny(name.Text)), name.Origin), permissions))
}

func (in *install) gcsObjects(bucket inventory.Value, does use) calls {
	return in.gcsBucket(bucket, gcsPermissions[does])
}

// inProject is for permissions on a resource of a project, such as "/secrets/NAME", or with "" on the project itself.
func (in *install) inProject(project inventory.Value, resource, permissions string) calls {
	return in.anyOne(in.on(inventory.Text("projects/"+in.orAny(project.Text)+resource, project.Origin), permissions))
}

// cloudDNS is for changing records. With no zone the program lists the project's zones first.
func (in *install) cloudDNS(project inventory.Value, zone string) calls {
	list := in.inProject(project, "/managedZones/"+in.orAny(zone), "dns.changes.create dns.resourceRecordSets.create dns.resourceRecordSets.list")
	if zone == "" {
		list = append(list, in.inProject(project, "", "dns.managedZones.list")...)
	}
	return list
}
