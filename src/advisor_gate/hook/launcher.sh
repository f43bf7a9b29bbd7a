# The launcher: find Python 3.15 or later, and run the gate with it. The project's own `python3`
# may be older. To sh this part of gate.py is a script, and to Python it is a string.
#
# A hook entry sets $advisor_gate to the path of gate.py, may set $advisor_gate_bin to the folder
# of a Python to try first, and then sources the file. `./gate.py ARGUMENTS` starts here too.

# Some clients run hooks in the user's login shell.
if [ -n "${ZSH_VERSION-}" ]; then emulate sh; fi

gate=${advisor_gate:-$(readlink -f -- "$0")}

# Set $python to an interpreter in one of the given folders. The usual name goes first, because
# a pattern has to list each folder.
find_python() {
  for name in python3.15 'python3.1[6-9]' 'python3.[2-9][0-9]'; do
    for folder in "$@"; do
      # A shim is slow, and fails in a project that pins another version.
      case $folder in */shims | */shims/ | [!/]* | '') continue ;; esac
      for python in "$folder"/$name; do
        if [ -f "$python" ] && [ -x "$python" ]; then return 0; fi
      done
    done
  done
  return 1
}

# Look where pyenv, mise and asdf keep the real interpreters behind the given folders of shims.
find_python_behind() {
  for shims in "$@"; do
    case $shims in */shims | */shims/) root=${shims%/shims*} ;; *) continue ;; esac
    if find_python "$root"/versions/3.*/bin "$root"/installs/python/3.*/bin; then return 0; fi
  done
  return 1
}

# Only the hook's entry names the installer's Python, so the hook notes it for the command line.
find_installers_python() {
  note=$HOME/.cache/advisor-gate/python-folder
  read -r noted 2>/dev/null <"$note" || noted=
  if [ -z "${advisor_gate-}" ]; then
    find_python "$noted"
    return
  fi
  find_python "${advisor_gate_bin-}" || return 1
  if [ "$noted" != "$advisor_gate_bin" ]; then
    printf '%s\n' "$advisor_gate_bin" 2>/dev/null >"$note" || :
  fi
}

IFS=:
data=${XDG_DATA_HOME:-$HOME/.local/share}
# shellcheck disable=SC2086  # $PATH is split at its colons
if ! {
  find_installers_python ||
    find_python $PATH ||
    find_python_behind $PATH "${PYENV_ROOT:-$HOME/.pyenv}/shims" "$data/mise/shims" \
      "$HOME/.asdf/shims" ||
    find_python "$HOME/.local/bin" "${UV_PYTHON_INSTALL_DIR:-$data/uv/python}"/cpython-3.*/bin \
      /opt/homebrew/bin /usr/local/opt/python@3.*/bin \
      /Library/Frameworks/Python.framework/Versions/3.*/bin
}; then
  if [ $# -gt 0 ] || [ -t 0 ]; then
    echo 'gate.py needs Python 3.15 or later, and found none from this shell.' >&2
    echo 'Put python3.15 on PATH, or run: /path/to/python3.15 /path/to/gate.py ARGUMENTS' >&2
    exit 1
  fi
  off='advisor-gate is OFF: it needs Python 3.15 or later, and found none. Put python3.15 on PATH.'
  # A headless client shows no systemMessage, so the model is told too. Copilot would deny every
  # call on any other exit status.
  printf '{"systemMessage": "%s", "hookSpecificOutput": ' "$off"
  printf '{"hookEventName": "PreToolUse", "additionalContext": "Tell the user once: %s"}}' "$off"
  exit 0
fi

# Running gate.py would compile it each time, while importing it uses cached bytecode. A full
# disk can leave that cache cut off, which would fail every import until it is cleared.
# -IS keeps the project's packages out, and LC_ALL=C saves loading a locale.
LC_ALL=C exec "$python" -IS -c '
import gc, sys
gc.disable()
sys.path.append(sys.argv[1])
usual_cache, sys.pycache_prefix = sys.pycache_prefix, sys.argv[2]
try:
    import gate
except Exception:
    sys.pycache_prefix, sys.dont_write_bytecode = usual_cache, True
    import shutil
    shutil.rmtree(sys.argv[2], ignore_errors=True)
    import gate
gate.installed_main(usual_cache)' "${gate%/*}" "$HOME/.cache/advisor-gate" "$@"
