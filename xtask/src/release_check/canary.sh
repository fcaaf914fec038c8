# Standard output is kept in `answers`. Standard error, and all that a server prints, is kept in `log`.
exec >answers 2>log
export HEEDED_HOME=$PWD/home
word=zq7canary
h() { heeded --json "$@"; }
refused() { if h "$@"; then return 1; fi; }
latest() { grep -oE "$1" answers | tail -1; }
call() { echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"'"$1"'","arguments":'"$2"'}}'; }

echo "$word" >"$word.txt"
h remember "Deploy the $word with a ticket."
h docs add notes "$word.txt"
h server add shop --env "SECRET=$word" -- python3 server.py shop.db
h rule enforce rule.toml
heeded agent add coder >token 2>/dev/null

work() {
  h recall "may I deploy the $word?" --artifact "$word.txt"
  decision=$(latest 'd-[0-9a-z]{12}') lesson=$(latest 'l-[0-9a-z]{10}')
  h assess "$decision" applied --lesson "$lesson" --reason "Saw the $word." --artifact "$word.txt"
  refused assess "$decision" refuted --lesson "$lesson" --reason "Not the $word." --artifact "$word.txt"
  h turn --turn-id "$1" --execute "deploy the $word"
  h docs search "$word"
  refused remember "password = ${word}4f9Kx2Lm8Qw1Zr7T"
  refused recall "$word $(printf '%20000s' x | tr ' ' x)"
  {
    echo '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}'
    call recall '{"question":"deploy the '$word'"}'
    call recall '{"question":"deploy","files":"'$word'"}'
    call shop__deploy '{"env":"production","build":"'$word'"}'
    call shop__deploy '{"env":["'$word'"]}'
    call shop__deploy '{"env":"staging","build":"'$word'"}'
    echo "{$word"
  } | HEEDED_TOKEN=$(cat token) heeded mcp
}
work here

heeded serve --port 0 >>log 2>&1 &
server=$!
trap 'kill $server; wait $server' EXIT
until grep -q HEEDED_URL log; do kill -0 $server; sleep 0.1; done
HEEDED_URL=$(grep -om1 'http://[0-9.:]*' log) HEEDED_TOKEN=$(cat token) work there

echo '{"text": ["'$word'"' >broken.jsonl
refused import broken.jsonl
refused runs check broken.jsonl
h rule check rule.toml --calls broken.jsonl >>log
h backup home/copy.backup
{ heeded anchor; heeded verify; heeded doctor; heeded report; } >>log
