package sweep

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"rig.internal/launcher/provider"
)

func TestACloneHasNoWayToTheAnswer(t *testing.T) {
	b := newBench(t, twoArms+heldOut)
	later := strings.Fields(b.shell(b.path("repo"), "git gc -q; git rev-parse main main:done main:test/new.sh"))
	b.options.Environ = append(b.options.Environ, "GH_TOKEN=first-dummy-token", "COPY=https://x:first-dummy-token@example.com", "GITHUB_PAT=second-dummy",
		"ODD=ghp_"+strings.Repeat("dummy", 8), "SSH_AUTH_SOCK=/dummy", "LAUNCHER_EFFORT=max", "CONDUCTOR_REPO=acme/dummy", "KEPT=yes", "GIT_DIR="+b.path("repo/.git"))
	b.write(".gitconfig", b.read(".gitconfig")+"[credential]\nhelper = \"!echo username=u; echo password=p; :\"\n")
	b.does(fmt.Sprintf(`test -z "$(git remote; git tag; git status --porcelain; env | grep dummy)"; test "$KEPT"
		test "$(git log --all --reflog --format=%%s)" = Start; test ! -e done; test ! -e test/new.sh
		for object in %s; do if git cat-file -e $object; then exit 1; fi; done
		if grep -r %s .git; then exit 1; fi
		if echo url=https://example.com | GIT_TERMINAL_PROMPT=0 git credential fill; then exit 1; fi
		touch done`, strings.Join(later, " "), b.path("repo")))
	b.expectGrades(b.ends(Finished), "pp")
	b.expectLogged("LAUNCHER_EFFORT is ignored")
	for _, event := range b.ledger() {
		effort := map[string]string{"first": "low", "second": "high"}[event.Arm]
		if event.Experiment != "out" || event.RequestedEffort != effort || event.Repo != "" || event.RunLabels["case"] != "one" {
			t.Errorf("the event: %+v", event)
		}
	}
	if left, _ := os.ReadDir(b.path("tmp")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestTheRepositoryMayBeShallowBareOrAWorktree(t *testing.T) {
	for _, script := range []string{
		"git clone -q --depth 1 file://$PWD/whole repo", "git clone -q --bare whole repo", "git -C whole worktree add -q ../repo solved",
	} {
		t.Run(script, func(t *testing.T) {
			b := newBench(t, oneArm+"tasks: [{name: one, prompt: task.md, check: test -f more}]")
			b.shell(b.dir, "mv repo whole; "+script)
			b.does("test -f done; git log; touch more")
			b.expectGrades(b.ends(Finished), "p")
		})
	}
}

func TestASweepTakesNoArmOfALiveExperiment(t *testing.T) {
	b := newBench(t, oneArm+oneTask+"judge: {prompt: criteria.md}")
	b.configure("profiles: {a: {effort: low}, b: {effort: high}}, experiment: {name: live, arms: {a: 1, b: 1}}")
	b.agent = func(_ context.Context, request provider.Request, _ int) provider.Result {
		result := b.work(request, "touch done", "")
		result.Text = `{"reason":"","verdict":"PASS"}`
		return result
	}
	b.ends(Finished)
	var got []string
	for _, event := range b.ledger() {
		got = append(got, event.Experiment+" "+event.Arm+event.Profile+event.RequestedEffort)
	}
	if want := []string{"out first", "out/judge judge"}; !slices.Equal(got, want) {
		t.Errorf("the runs are in %q, want %q", got, want)
	}
	b.expectIn(b.read("out/manifest.json"), `"profile": ""`)
}

func TestATokenInTheConfigIsRefused(t *testing.T) {
	b := newBench(t, twoArms+oneTask)
	b.options.Environ = append(b.options.Environ, "POD_VALUE=dummy", "GITHUB_TOKEN=dummy")
	for _, keys := range []string{`env: {GH_TOKEN: "${POD_VALUE}"}`, `settings: {env: {GH_TOKEN: dummy}}`} {
		b.configure(keys)
		b.refuses("sweep.yaml:2: arms[0].name: first would get a GitHub token as GH_TOKEN")
	}
	b.configure(`env: {GH_TOKEN: "${GITHUB_TOKEN}"}`)
	b.ends(Finished)
}

func TestArmsHaveEqualRights(t *testing.T) {
	b := newBench(t, "repo: repo\narms:\n- {name: first}\n- {name: second, profile: other}\n"+oneTask)
	for keys, why := range map[string]string{
		"profiles: {other: {provider: boxed}}":                               "but second may " + mayRunOffline,
		"profiles: {other: {readOnly: true}}":                                "but second may change no file",
		"profiles: {other: {passMcpToCli: true}}":                            "and use the MCP servers docs",
		"profiles: {other: {provider: anthropic}}":                           "but second may use only the config's tools",
		"permissionMode: acceptEdits, profiles: {other: {provider: boxed}}":  "first may do only what permissionMode acceptEdits",
		"permissionMode: dontAsk, profiles: {other: {extraArgs: [--allow]}}": "second has other extraArgs",
	} {
		b.configure(keys)
		b.refuses("sweep.yaml:4: arms[1].name: the arms' rights differ", why)
	}
	b.configure("allowGitAndNetwork: true, profiles: {other: {provider: boxed, maxTurns: 3}}")
	b.ends(Finished)
	b.expectLogged("second has another maxTurns")
}

func TestTheOrderIsShuffledOnceAndKeepsATasksArmsTogether(t *testing.T) {
	order := func(id string) (names []string) {
		s := &Sweep{manifest: &manifest{ID: id, Repeats: 2, Tasks: []task{{Name: "a"}, {Name: "b"}, {Name: "c"}}}}
		s.arms = []*player{{setting: setting{Name: "1"}}, {setting: setting{Name: "2"}}}
		if err := s.loadTrials(); err != nil {
			t.Fatal(err)
		}
		for i, trial := range s.trials {
			if mate := s.trials[i^1]; mate.Task != trial.Task || mate.Arm == trial.Arm || trial.Repeat != 1+i/6 {
				t.Errorf("%s is beside %s", trial, mate)
			}
			names = append(names, trial.Task+trial.Arm)
		}
		return names
	}
	firsts := map[string]int{}
	for seed := range 600 {
		firsts[order(fmt.Sprint(seed))[0]]++
	}
	for _, name := range order("x") {
		if firsts[name] < 70 || firsts[name] > 130 {
			t.Errorf("%s came first in %d of 600", name, firsts[name])
		}
	}
	if first, again := order("x"), order("x"); !slices.Equal(first, again) {
		t.Errorf("one sweep has the orders %v and %v", first, again)
	}
}

func TestRunsGoInParallel(t *testing.T) {
	b := newBench(t, twoArms+oneTask)
	b.options.Parallel = 2
	var both sync.WaitGroup
	both.Add(2)
	b.agent = func(_ context.Context, request provider.Request, _ int) provider.Result {
		both.Done()
		both.Wait()
		return b.work(request, "touch done", "")
	}
	b.expectGrades(b.ends(Finished), "pp")
	b.expectLogged("passed (2 of 2 done, $0.04 spent)")
}

func TestAChangedSweepIsNoticed(t *testing.T) {
	b := newBench(t, oneArm+"tasks: [{name: one, prompt: task.md, check: test -f other}]\n")
	file := b.read("sweep.yaml")
	b.ends(Finished)
	b.shell(b.path("repo"), "touch other; git add .; git commit -qm 'HEAD moves on'")
	b.write("sweep.yaml", "# A comment changes nothing.\n"+file)
	b.ends(Finished)
	b.expectRuns(1)

	for changed, why := range map[string]string{
		file + "repeats: 2":                                      "repeats was 1",
		file + "checkTimeoutMs: 5000":                            "checkTimeoutMs was 600000",
		file + "judge: {prompt: criteria.md}":                    "the judge",
		strings.Replace(file, "first", "first, effort: high", 1): "arm 1 was first, which ran " + opus,
		strings.Replace(file, "}", "}, {name: second}", 1):       "it had 1 arms",
		strings.Replace(file, "task.md", "criteria.md", 1):       "task 1, one, has changed",
		strings.Replace(file, "other", "other, base: start", 1):  "task 1, one, has changed",
	} {
		b.write("sweep.yaml", changed)
		b.refuses("is not the sweep that began in", why)
	}
}

func TestADirectoryHoldsOneSweep(t *testing.T) {
	b := newBench(t, oneArm+oneTask)
	b.ends(Finished)
	holder, err := Open(t.Context(), b.options)
	b.must(err)
	b.refuses("another sweep is running there")
	holder.Close()

	for text, why := range map[string]string{"{": "trial.json is damaged", `{"runs":[null]}`: "is not the record", `{"hasDiff":true}`: "is not the record"} {
		b.write("out/runs/one/first/1/trial.json", text)
		b.refuses(why)
	}
	b.write("out/manifest.json", `{"format": 2, "arms": "other"}`)
	b.refuses("format 2, from a newer release")
	b.options.Out = b.path("repo")
	b.refuses("and no sweep; name a new or empty directory")
}

func TestWhatOnlyUseShowsIsBlamedOnItsLine(t *testing.T) {
	b := newBench(t, "")
	for file, why := range map[string]string{
		strings.Replace(oneArm, ": repo", ": tmp", 1) + oneTask:         "sweep.yaml:1: repo: ",
		strings.Replace(oneArm, "}", ", profile: absent}", 1) + oneTask: "sweep.yaml:2: arms[0].profile: ",
		strings.Replace(oneArm, "}", ",\n effort: hihg}", 1) + oneTask:  `sweep.yaml:3: arms[0].effort: "hihg" is no effort`,
		oneArm + strings.Replace(oneTask, "start", "absent", 1):         `sweep.yaml:3: tasks[0].base: "absent" is no commit`,
		oneArm + strings.Replace(heldOut, "main", "absent", 1):          `sweep.yaml:3: tasks[0].holdout.from: "absent" is no commit`,
		oneArm + strings.Replace(heldOut, "[test/]", "[absent]", 1):     "cannot lay the held-out paths",
	} {
		b.write("sweep.yaml", file)
		b.refuses(why)
	}
}
