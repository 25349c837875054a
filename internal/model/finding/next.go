package finding

// ProbeInPod is the Test of a cause that only a real sign-in shows.
const ProbeInPod = "kubectl exec POD -- idpath probe"
