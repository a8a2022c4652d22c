//go:build system

package system

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

const imageVersion = "v0.0.0-image-test"

// TestImage builds Dockerfile.base on stand-in base images, and works in the
// result as a pod of deploy/kubernetes does: as its user, with a mounted
// character, home and workspace.
func TestImage(t *testing.T) {
	t.Parallel()
	image := buildImage(t)

	t.Run("contents", func(t *testing.T) {
		w := image.newWorld(t)
		got := image.start(w, "sh", "-ec", `id -un; node -p process.versions.node | cut -d. -f1; claude --version; codex --version; launcher version
			for tool in curl gh git jq ssh tmux; do command -v $tool; done
			git init -q /workspace; git -C /workspace status
			test -s /etc/ssl/certs/ca-certificates.crt; test -w /app; test ! -w /opt/clis; test ! -e /opt/clis/node_modules/claude-code-fleet`).Exits(0).Stdout()
		for _, want := range []string{"agent\n22\n", harness.Claude.Version(t), harness.Codex.Version(t), imageVersion} {
			if !strings.Contains(got, want) {
				t.Errorf("the image's tools do not say %q", want)
			}
		}
	})

	t.Run("dry-run", func(t *testing.T) {
		w := image.newWorld(t)
		got := image.start(w, "launcher", "run", "--dry-run").Exits(0).Stdout()
		for _, want := range []string{"--model claude-opus-5-5", "--effort high", "--model gpt-6.1-sol"} {
			if !strings.Contains(got, want) {
				t.Errorf("the dry-run lacks %q", want)
			}
		}
	})

	for provider, vendor := range map[string]standin.Vendor{"claude-cli": standin.Anthropic, "claude-tmux": standin.Anthropic, "codex-cli": standin.OpenAI} {
		t.Run(provider, func(t *testing.T) {
			w := image.newWorld(t)
			w.API.Script(vendor, standin.Shell("id -un >made-by"), standin.Reply("Made."))

			result := image.start(w, "launcher", "run", "--output", "json", "--provider", provider, "--no-fallback", "Make a file.").Exits(0).Result()

			if result.Text != "Made." || result.Event.Provider != provider || w.Read("work/made-by") != "agent\n" {
				t.Errorf("want %s to make the file as agent, and say so", provider)
			}
			w.AssertExact(result.Event, w.API.Requests())
		})
	}

	t.Run("a stack's CMD runs under the entrypoint", func(t *testing.T) {
		w := image.newWorld(t)
		// The container shares this machine's network, so not the image's own ports.
		w.Env["LAUNCHER_LISTEN"], w.Env["LAUNCHER_METRICS_LISTEN"] = harness.FreeAddress(t), harness.FreeAddress(t)
		runtime := []string{"sh", "-c", `curl -fsS -H "Authorization: Bearer $LAUNCHER_API_TOKEN" --json '{"prompt":"Work."}' "$LAUNCHER_URL/v1/runs"; exit 7`}

		result := image.start(w, append(image.config.Entrypoint, runtime...)...).Exits(7).Result()

		w.AssertExact(result.Event, w.API.Requests())
		if result.Text != "Done." || len(w.Delivered()) != 1 {
			t.Error("want a completed run, delivered before the container ends")
		}
		if len(image.config.Cmd) != 0 || !slices.Contains(image.config.Env, "LAUNCHER_METRICS_LISTEN=:9464") {
			t.Errorf("the image's config is %+v, want no CMD and metrics on :9464", image.config)
		}
	})
}

type builtImage struct {
	buildah   []string // the command, with its storage flags
	container string
	config    struct{ Entrypoint, Cmd, Env []string }
}

func buildImage(t *testing.T) *builtImage {
	t.Helper()
	w := harness.New(t)
	buildah, err := exec.LookPath("buildah")
	if err != nil {
		t.Fatalf("%v; run this through `make image-test`", err)
	}
	image := &builtImage{buildah: []string{
		buildah, "--root", w.Path("store"), "--runroot", w.Path("run"), "--storage-driver", "vfs",
		"--storage-opt", "vfs.imagestore=" + cachedDownload(t, "images/store"),
	}}

	// With this machine's Go caches, the build has nothing to fetch and little to compile.
	caches, err := exec.Command("go", "env", "GOMODCACHE", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	modules, compiled, _ := strings.Cut(strings.TrimSpace(string(caches)), "\n")
	build := image.command(w, "build", "--isolation", "chroot", "--pull-never", "--tag", "launcher-base",
		"--build-arg", "GO_IMAGE=localhost/standin-go", "--build-arg", "NODE_IMAGE=localhost/standin-node", "--build-arg", "VERSION="+imageVersion,
		"--volume", modules+":/go/pkg/mod", "--volume", compiled+":/root/.cache/go-build",
		"--file", harness.Root(t)+"/Dockerfile.base", harness.Root(t))
	if output, err := build.CombinedOutput(); err != nil { // not bounded by the harness's patience
		t.Fatalf("buildah build: %v\n%s", err, output)
	}

	var inspected struct {
		OCIv1 struct {
			Config struct{ Entrypoint, Cmd, Env []string }
		}
	}
	w.StartCommand(image.command(w, "inspect", "--type", "image", "launcher-base")).Exits(0).Decode(&inspected)
	image.config = inspected.OCIv1.Config
	image.container = strings.TrimSpace(w.StartCommand(image.command(w, "from", "--pull-never", "launcher-base")).Exits(0).Stdout())
	return image
}

func (i *builtImage) command(w *harness.World, args ...string) *exec.Cmd {
	cmd := w.Command(i.buildah[0], slices.Concat(i.buildah[1:], args)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.Path("buildah"), "TMPDIR=" + w.Tmp}
	return cmd
}

// newWorld keeps of a world only its logins and stand-ins; the rest is the image's.
func (i *builtImage) newWorld(t *testing.T) *harness.World {
	w := harness.New(t)
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "SHELL", "LANG", "IS_SANDBOX", "LAUNCHER_STATE_DIR"} {
		delete(w.Env, name)
	}
	w.Write("config/character.json", w.Read(harness.Root(t)+"/deploy/kubernetes/base/character.json"))
	// The kubelet leaves a mount's top to root, and opens it to the pod's fsGroup.
	const asMounted = `chown -R 10001:10001 "$@" && chown 0 "$@" && chmod 2775 "$@"`
	if output, err := exec.Command("sh", "-c", asMounted, "sh", w.Home, w.Work).CombinedOutput(); err != nil {
		t.Fatalf("chown: %v: %s", err, output)
	}
	return w
}

func (i *builtImage) start(w *harness.World, argv ...string) *harness.Process {
	args := []string{"run", "--isolation", "chroot",
		"--volume", w.Home + ":/home/agent", "--volume", w.Work + ":/workspace", "--volume", w.Path("config") + ":/config:ro"}
	for _, entry := range w.Environ() {
		args = append(args, "--env", entry)
	}
	return w.StartCommand(i.command(w, slices.Concat(args, []string{i.container, "--"}, argv)...))
}
