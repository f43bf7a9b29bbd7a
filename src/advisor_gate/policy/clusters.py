"""Whether a Kubernetes command stays on a local cluster."""

from advisor_gate.base.files import at_home, resolve
from advisor_gate.base.text import is_among, nth, split_at
from advisor_gate.policy.steps import earlier_steps
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.walker import Walker

CLUSTER_TOOLS = ("kubectl", "helm", "helmfile", "skaffold", "flux")
LOCAL_CLUSTERS = """kind-* k3d-* minikube docker-desktop docker-for-desktop rancher-desktop orbstack
    colima colima-* microk8s crc-*"""
# A command with one of these words changes the current context.
CONTEXT_SWITCHES = "use-context use kubectx get-credentials update-kubeconfig kubeconfig login"


def is_local_cluster(step: Invocation, walker: Walker) -> bool:
    """Whether a cluster tool's context is one of kind, minikube or the like."""
    options = tool_options(step)
    names_server = options.has("-s --server --cluster --kube-apiserver")
    if names_server or step.program not in CLUSTER_TOOLS:
        return False
    context = options.value("--context --kube-context") or step.scope.value("HELM_KUBECONTEXT")
    return is_among(context or current_context(step, options, walker), LOCAL_CLUSTERS)


def current_context(call: Invocation, options: Options, walker: Walker) -> str:
    """Return the context that an earlier step on the line chooses, or else the kubeconfig's."""
    for step in reversed(earlier_steps(call, walker).steps + call.with_callers()):
        words = set(step.words)
        is_local_tool = is_among(step.program, "kind k3d minikube microk8s")
        if is_local_tool and words & {"create", "start", "kubectl"}:
            return "minikube"
        if words.intersection(CONTEXT_SWITCHES.split()):
            return step.words[-1]
    paths = options.value("--kubeconfig") or call.scope.value("KUBECONFIG") or "~/.kube/config"
    text = "\n".join(
        walker.files.read(resolve(call.folder, at_home(path)), call.host)
        for path in paths.split(":")
    )
    return nth(split_at("\"':,", text.partition("current-context")[2][:200]))
