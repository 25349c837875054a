package rehearsal

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/cloud/github"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/signin/emulator"
)

// A Stage is a temporary folder that holds a pod's files and the local cloud's certificate.
type Stage struct {
	Dir   string
	cloud *emulator.Cloud
	pod   *Pod
}

// NewStage writes the files. The caller removes Dir.
func NewStage(cloud *emulator.Cloud, pod *Pod) (*Stage, error) {
	dir, err := os.MkdirTemp("", "idpath-")
	if err != nil {
		return nil, hint.With(fmt.Errorf("making a temporary folder: %w", err), "set TMPDIR to a folder that can be written")
	}
	s := &Stage{dir, cloud, pod}
	errs := []error{os.WriteFile(filepath.Join(dir, "ca.pem"), cloud.Certificate(), 0o600), os.Mkdir(s.Home(), 0o700), os.MkdirAll(s.Secrets(), 0o700), s.Rotate()}
	for file, text := range pod.Files {
		errs = append(errs, s.write(file, text))
	}
	for _, mount := range pod.Mounts {
		_ = os.MkdirAll(s.local(mount), 0o700) // it may be a file, by subPath
	}
	if err := errors.Join(errs...); err != nil {
		return nil, errors.Join(fmt.Errorf("writing the pod's files: %w", err), os.RemoveAll(dir))
	}
	return s, nil
}

// local is where a path of the pod's is on this machine. It cannot leave the folder.
func (s *Stage) local(file string) string {
	return filepath.Join(s.Dir, "pod", filepath.FromSlash(path.Join("/", strings.ReplaceAll(file, `\`, "/"))))
}

// Home is an empty home folder.
func (s *Stage) Home() string { return filepath.Join(s.Dir, "home") }

// Secrets is what the pod has at /var/run/secrets.
func (s *Stage) Secrets() string { return s.local("/var/run/secrets") }

func (s *Stage) write(file, text string) error {
	file = s.local(file)
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file+".new", []byte(text), 0o600), os.Rename(file+".new", file))
}

// Rotate replaces the tokens, as the kubelet does.
func (s *Stage) Rotate() error {
	var errs []error
	for file, t := range s.pod.Tokens {
		errs = append(errs, s.write(file, s.cloud.Mint(t.Token, t.Life)))
	}
	return errors.Join(errs...)
}

// Env is the pod's variables, with those that lead clients to the local cloud at address.
// Unless the metadata addresses themselves lead there, each client's own setting for them is added.
func (s *Stage) Env(address string, isolated bool) map[string]string {
	env := map[string]string{}
	for name, value := range s.pod.Env {
		mounted := slices.ContainsFunc(s.pod.Mounts, func(m string) bool {
			_, under := inventory.Mount{Path: m}.Holds(value)
			return under
		})
		// A path that nothing mounts keeps its name, for the client's error, unless this machine has a secret of its own there.
		if _, err := os.Stat(value); path.IsAbs(value) && (mounted || err == nil && strings.Contains(value, "/run/secrets/")) {
			value = s.local(value)
		}
		env[name] = value
	}
	base, direct := "http://"+address, "127.0.0.1,localhost"
	set := func(value string, names ...string) {
		for _, name := range names {
			env[name] = value
		}
	}
	if s.cloud.Job != nil {
		env[github.EnvRequestURL] = base + emulator.JobTokenPath + "?api-version=2.0"
		env[github.EnvRequestToken] = s.cloud.Secret
	}
	kind := s.cloud.Node.Kind
	if kind == emulator.AppService || !isolated {
		env["IDENTITY_ENDPOINT"] = base + azure.AppServicePath
		env["IDENTITY_HEADER"] = s.cloud.Secret
	}
	// Google's clients would look up a name.
	if kind == emulator.GKE || kind == emulator.GCE || !isolated {
		set(address, "GCE_METADATA_HOST", "GCE_METADATA_IP", "GCE_METADATA_ROOT")
	}
	if isolated {
		direct += ",169.254.169.254," + aws.AgentIPv4
	} else {
		maps.Copy(env, map[string]string{"ARM_MSI_ENDPOINT": base + azure.IMDSPath, "IDPATH_METADATA_URL": base})
		set(base, "AZURE_POD_IDENTITY_AUTHORITY_HOST", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_ENDPOINT_URL_STS")
		if env[aws.EnvAgentURI] != "" {
			env[aws.EnvAgentURI] = base + emulator.AgentPath
		}
	}
	if kind == emulator.AppService {
		env["WEBSITE_SITE_NAME"] = "host"
	}
	set(base, "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy")
	set(direct, "NO_PROXY", "no_proxy")
	set(filepath.Join(s.Dir, "ca.pem"), "SSL_CERT_FILE", "AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE")
	env["CHECKPOINT_DISABLE"] = "1" // Terraform's check for a new version
	return env
}
