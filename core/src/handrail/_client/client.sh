#!/bin/bash -p
# Hands a hook's payload to a running engine without starting Python. On any doubt, the Python
# client gets the whole payload instead. `handrail._engine.wire` describes the exchange.
ask_engine() {
  printf '%s bash\n' "$hr_knock" >&3 && read -r -t 4 hr_heard <&3 || return
  [[ $hr_heard == "$hr_greeting" ]] || return
  LC_ALL=C read -r -N 100000 hr_payload
  (($? == 1)) || return # Only the end of the input gives 1. Python is quicker for more than this.
  { declare -px && printf '\0%s' "$1" "$2" "$PWD" "$hr_mount" "$hr_payload" ''; } >&3 || return
  until read -r -d '' -t 4 hr_status <&3; do (($? > 128)) && [[ $hr_status ]] || return; done
  LC_ALL=C IFS= read -r -d '' -t 4 hr_out <&3 && LC_ALL=C IFS= read -r -d '' -t 4 hr_err <&3 &&
    [[ $hr_status == *[0-9] ]]
}
trap '' PIPE
hr_payload= hr_folder=@SOCKETS@
if [[ $HANDRAIL_ENGINE != off && -O $hr_folder && ! -L $hr_folder && -f @PYTHON_SCRIPT@ ]] && {
  read -r hr_mount </proc/self/mountinfo &&
    read -r hr_port hr_knock hr_greeting <@ADDRESS@"${hr_mount%% *}" &&
    ask_engine "$@" 3<>"/dev/tcp/127.0.0.1/$hr_port"
} 2>/dev/null; then
  printf %s "$hr_out" && printf %s "$hr_err" >&2 && exit "${hr_status##*.}"
fi
{ printf %s "$hr_payload" && /bin/cat; } 2>/dev/null | @PYTHON_CLIENT@ "$@"
