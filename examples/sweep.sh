#!/usr/bin/env bash
# Runs the same tasks on several models and efforts, and compares their cost per success.
#
#   sweep.sh REPO TASKS          show the estimate, and spend nothing
#   sweep.sh REPO TASKS OUT      run the sweep; OUT gets the clones, logs and outcomes.csv
#
# TASKS holds NAME.md, a prompt, and NAME.sh, which exits 0 in a clone where the task is done.
set -euo pipefail
repo=${1:?usage: sweep.sh REPO TASKS [OUT]} tasks=$(cd "${2:?name the directory of tasks}" && pwd) out=${3:-}
models=${MODELS:-claude-sonnet-5-5 gpt-6.1-sol} efforts=${EFFORTS:-low high}
prompts=("$tasks"/*.md)
for prompt in "${prompts[@]}"; do
	[ -f "${prompt%.md}.sh" ] || { echo "$prompt has no check: add ${prompt%.md}.sh" >&2 && exit 2; }
done

for model in $models; do
	for effort in $efforts; do
		estimate=$(launcher run --dry-run --no-fallback --model "$model" --effort "$effort" | sed -n 's/^# estimate/estimate/p' | sed -n 1p)
		echo "$model at $effort, ${#prompts[@]} runs, each: $estimate"
	done
done
[ -n "$out" ] || { echo "Nothing ran. Name an output directory to run the sweep." && exit 0; }

mkdir "$out"
sweep=$(basename "$out") n=0
echo runId,task,passed >"$out/outcomes.csv"
for prompt in "${prompts[@]}"; do
	for model in $models; do
		for effort in $efforts; do
			id=$sweep-$((n += 1)) name=$(basename "$prompt" .md) status=0
			git clone --quiet "$repo" "$out/$id"
			launcher run --no-fallback --model "$model" --effort "$effort" --prompt-file "$prompt" --workdir "$out/$id" \
				--run-id "$id" --label sweep="$sweep" --label case="$name" --output json >"$out/$id.json" 2>"$out/$id.log" || status=$?
			# Running out of time or context, or refusing, is the model's own doing.
			if grep -Eq '"reason": ?"(timeout|context_overflow|refusal)"' "$out/$id.json"; then status=3; fi
			case $status in
			0 | 3) if (cd "$out/$id" && bash "${prompt%.md}.sh") >"$out/$id.check" 2>&1; then passed=yes; else passed=no; fi ;;
			1 | 75) passed= ;; # a fault or a quota says nothing of the model
			*) cat "$out/$id.log" >&2 && exit "$status" ;;
			esac
			echo "\"$id\",\"$name\",$passed" >>"$out/outcomes.csv"
			echo "$name on $model at $effort: ${passed:-not judged}"
		done
	done
done

launcher usage "$out"/*.json --by model,effort --outcomes "$out/outcomes.csv"
