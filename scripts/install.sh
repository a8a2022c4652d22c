#!/usr/bin/env bash
# Installs bin/launcher and its completions: install.sh PREFIX
. "$(dirname "$0")/lib.sh"

prefix=${1:?give a prefix, such as /usr/local}
mkdir -p "$prefix"/{bin,share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}}
install -m 755 bin/launcher "$prefix/bin/launcher"
bin/launcher completion bash >"$prefix/share/bash-completion/completions/launcher"
bin/launcher completion zsh >"$prefix/share/zsh/site-functions/_launcher"
bin/launcher completion fish >"$prefix/share/fish/vendor_completions.d/launcher.fish"

echo "Installed $prefix/bin/launcher"
[[ :$PATH: == *":$prefix/bin:"* ]] || echo "Add $prefix/bin to PATH to use it by name."
