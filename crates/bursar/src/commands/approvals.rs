//! `bursar approvals`, `approve` and `reject`: the human side of the policy.

mod card;
mod follow_up;
mod list;
mod members;
mod vote;

pub(crate) use self::list::List;
pub(crate) use self::vote::{Approve, Reject};
