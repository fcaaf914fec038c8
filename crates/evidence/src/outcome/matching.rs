//! Giving each required action a call of its own.

/// For each of `actions` actions, the call that it gets. `calls` are in order of preference, each
/// with the actions that it fits. As many actions as possible get one, and no call is left out for
/// a less preferred one.
pub(super) fn assign(actions: usize, calls: &[Vec<usize>]) -> Vec<Option<usize>> {
    let (mut holders, mut tried) = (vec![None; actions], vec![false; actions]);
    for call in 0..calls.len() {
        // What led nowhere still leads nowhere, until something has moved.
        if place(call, calls, &mut holders, &mut tried) {
            tried.fill(false);
        }
    }
    holders
}

/// Finds the call an action, moving other calls to their other actions if need be.
fn place(
    call: usize,
    calls: &[Vec<usize>],
    holders: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    let free = calls[call].iter().find(|&&action| holders[action].is_none());
    for &action in free.into_iter().chain(&calls[call]) {
        if !std::mem::replace(&mut tried[action], true)
            && holders[action].is_none_or(|holder| place(holder, calls, holders, tried))
        {
            holders[action] = Some(call);
            return true;
        }
    }
    false
}
