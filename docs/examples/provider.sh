# The smallest provider: it knows one page, and finds it for any question about a restart.
case $(cat) in
  *'"op":"read"'*)
    echo '{"items":[{"ref":"runbook/restart","text":"Drain the job queue before a restart."}]}'
    ;;
  *restart*)
    echo '{"refs":["runbook/restart"]}'
    ;;
  *)
    echo '{"refs":[]}'
    ;;
esac
