"""Runs in the Python that is inspected, from 3.6 on, and reports as children.hpp says.

Arguments: `locate` or `import`; modules, with commas between them;
then the module search path, if that is not to be the interpreter's own.
"""

import sys

# `python -c` looks in the current folder first, where a stray os.py would be run.
sys.path[:] = [entry for entry in sys.path if entry]

import os  # noqa: E402

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# y = Identity(x), for one float, in opset 13.
TINY_MODEL = (
    b"\x08\x07\x3a\x37\x0a\x10\x0a\x01x\x12\x01y\x22\x08Identity\x12\x01g"
    b"\x5a\x0f\x0a\x01x\x12\x0a\x0a\x08\x08\x01\x12\x04\x0a\x02\x08\x01"
    b"\x62\x0f\x0a\x01y\x12\x0a\x0a\x08\x08\x01\x12\x04\x0a\x02\x08\x01\x42\x02\x10\x0d"
)


def report(key: str, *values: object) -> None:
    for value in values:
        words = str(value).replace("\0", "")[:4000]
        try:
            encoded = words.encode("utf-8", "surrogateescape")
        except UnicodeError:
            encoded = words.encode("utf-8", "replace")
        os.write(3, key.encode() + b"\0" + encoded + b"\0")


def without_current_folder(path: "list[str]") -> "list[str]":
    """children.cpp has cleaned PYTHONPATH. A .pth file or the caller's own path may name it too."""
    try:
        here = os.getcwd()
    except OSError:
        return path
    if here.endswith("-packages") or here == os.path.dirname(os.__file__):
        return path
    return [entry for entry in path if os.path.realpath(entry) != here]


def locate(modules: "list[str]") -> None:
    """Importing importlib.util would take as long as all the rest."""
    report("executable", sys.executable)
    report("version", ".".join(map(str, sys.version_info[:3])))
    report("prefix", sys.prefix)
    report("path", *sys.path)
    for name in modules:
        for finder in sys.meta_path:
            spec = finder.find_spec(name, None) if hasattr(finder, "find_spec") else None
            if spec and spec.origin and spec.origin != "namespace":
                report("module " + name, os.path.dirname(spec.origin))
                break


def describe_torch(torch: "Any") -> None:
    for backend in ("cuda", "hip"):
        if getattr(torch.version, backend, None):
            report(backend, getattr(torch.version, backend))
    # The public call answers only where there is a GPU.
    flags = getattr(getattr(torch, "_C", None), "_cuda_getArchFlags", str)() or ""
    report("architecture", *(flags.split() or getattr(torch.cuda, "get_arch_list", list)()))
    for api in (torch.cuda, getattr(torch, "xpu", None)):
        if api and api.is_available():
            report("gpu", *map(api.get_device_name, range(api.device_count())))


def describe_tensorflow(tensorflow: "Any") -> None:
    for gpu in tensorflow.config.list_physical_devices("GPU"):
        details = tensorflow.config.experimental.get_device_details(gpu)
        report("gpu", details.get("device_name", gpu.name))


def describe_jax(jax: "Any") -> None:
    report("gpu", *(device.device_kind for device in jax.devices() if device.platform != "cpu"))


def describe_onnxruntime(runtime: "Any") -> None:
    """A provider that is compiled in may fail to load, and then the CPU silently takes over."""
    providers = runtime.get_available_providers()
    report("provider", *providers)
    for provider in ("CUDA", "ROCM", "MIGraphX"):
        name = provider + "ExecutionProvider"
        if name not in providers:
            continue
        if provider == "CUDA":
            getattr(runtime, "preload_dlls", list)()
        if name in runtime.InferenceSession(TINY_MODEL, providers=[name]).get_providers():
            report("gpu", name)


def describe_openvino(openvino: "Any") -> None:
    for device in openvino.Core().available_devices:
        report("gpu" if device.startswith("GPU") else "provider", device)


def describe_tensorrt(tensorrt: "Any") -> None:
    """It has no list of devices, and its builder needs one."""
    if tensorrt.Builder(tensorrt.Logger(tensorrt.Logger.ERROR)):
        report("gpu", "CUDA device 0")


def report_exception(error: BaseException) -> None:
    kind = type(error)
    report("error_type", kind.__name__)
    report("error_base", *(base.__name__ for base in kind.__mro__ if base.__module__ == "builtins"))
    report("error", error.args[0] if len(error.args) == 1 else error)


def stay_offline() -> None:
    """Some frameworks send analytics, or look for updates, when they are imported."""
    import socket

    os.environ.update(NM_DISABLE_ANALYTICS="1", NM_VERSION_CHECK="false", DO_NOT_TRACK="1")

    def refuse(*arguments: object, **options: object) -> None:
        raise OSError("gwatt keeps a framework offline while it inspects it")

    def only_locally(method: "Any") -> "Any":
        def call(self: socket.socket, *arguments: object) -> object:
            return (method if self.family == socket.AF_UNIX else refuse)(self, *arguments)

        return call

    for function in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
        setattr(socket, function, refuse)
    for method in ("connect", "connect_ex", "sendto", "sendmsg"):
        setattr(socket.socket, method, only_locally(getattr(socket.socket, method)))


def inspect(name: str) -> None:
    import resource

    stay_offline()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.set_inheritable(3, False)
    # Or JAX would take most of each GPU's memory from those who are using it.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    del sys.argv[1:]
    try:
        module = __import__(name)
        if not getattr(module, "__file__", None):
            raise ImportError(f"only a folder without code is left of {name}")
    except BaseException as error:
        report_exception(error)
        return
    report("imported", getattr(module, "__version__", ""))
    try:
        globals().get("describe_" + name, id)(module)
    except Exception as error:
        report("device_error", f"{type(error).__name__}: {error}")


def main() -> None:
    _, task, modules, *path = sys.argv
    sys.path[:] = without_current_folder(path or sys.path)
    if task == "locate":
        locate(modules.split(","))
    else:
        inspect(modules)
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and not stream.closed:
            stream.flush()
    report("done", "")
    os._exit(0)


main()
