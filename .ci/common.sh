# shellcheck shell=bash
# What `run` and `release` share. They source it from the root of the checkout.

cache="${XDG_CACHE_HOME:-$HOME/.cache}/rootward"
# R goes before any other R, and its compilers and tools after the system's.
export PATH="$cache/python/bin:$cache/r/lib/R/bin:$PATH:$cache/r/bin" ARVIZ_1_PYTHON="$cache/arviz-1/bin/python"
# Nothing here is built twice or debugged, and neither setting changes the code.
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false CARGO_PROFILE_RELEASE_DEBUG=false

step() { printf '\n== %4d s: %s\n' "$SECONDS" "$*"; "$@"; }
has() { command -v "$1" >/dev/null; }
install_packages() { apt-get update -qq; apt-get install -y -qq --no-install-recommends "$@"; }

# The tests that need an emulator or other people's programs.
outside_tests() { step cargo test --locked --workspace --features qemu,tools "$@"; }

# Leaves the tarball of the R package in the folder $1.
build_r_tarball() {
  (cd bindings/r && Rscript bootstrap.R)
  (cd "$1" && R CMD build "$OLDPWD/bindings/r")
  rm -r bindings/r/src/workspace
}

reference_cases() {
  if [ -x ../shared/check-cases ]; then
    step ../shared/check-cases "$ROOTWARD_UNDER_TEST" --area={bm,models,tracks,guided,files,faults,saved,online,observed,regression,characters,regimes,motion}
  else
    echo "There are no reference cases beside this checkout, so they were not run."
  fi
}
