//! Issuing, checking and revoking bearer tokens.

use errors_core::{ErrorCode, ToolChainError};
use policy::{Approver, Timestamp};
use serde_json::json;

use super::people::withdraw_votes;
use super::task_budgets::Answer;
use crate::error::Result;
use crate::tables::Tables;
use crate::token::hash_of;
use crate::write_tx::WriteTx;
use crate::{
    Actor, Agent, Bearer, Credentials, Delegation, IssuedToken, LedgerError, TaskBudget, Token,
    TokenId,
};

/// The most tokens in force that one agent has issued.
const MOST_DELEGATED: usize = 256;

impl Credentials<'_> {
    /// Lets `token` speak for `bearer` until it is revoked. A bearer may have several.
    pub fn issue_token(
        &self,
        token: &Token,
        bearer: Bearer,
        by: &Actor,
    ) -> Result<IssuedToken, LedgerError> {
        self.0.write(|tx| issue(tx, token, bearer.normalized(), by, None))
    }

    /// Lets `token` speak for `agent` within the bounds of `delegation`, which are narrowed to
    /// those of its budget and its parent.
    pub fn delegate(
        &self,
        token: &Token,
        agent: &Agent,
        delegation: &Delegation,
    ) -> Result<Answer<IssuedToken>, LedgerError> {
        let by = &Actor::new(agent.as_str(), "agent");
        self.0.write(|tx| {
            let mut ended = Vec::new();
            for token in tx.tables.tokens()? {
                ended.extend((!is_in_force(tx.tables, &token, tx.now)?).then_some(token.id));
            }
            revoke(tx, |it| ended.contains(&it.id), by)?;
            match narrowed(tx, agent, delegation.clone())? {
                Ok(bounds) => {
                    issue(tx, token, Bearer::Agent(agent.clone()), by, Some(bounds)).map(Ok)
                }
                Err(refusal) => Ok(Err(refusal)),
            }
        })
    }

    /// What is known of `token`, if it is in force. Nothing is cached, so a revocation holds at
    /// once in every process.
    pub fn look_up(&self, token: &str) -> Result<Option<IssuedToken>, LedgerError> {
        if !Token::is_well_formed(token) {
            return Ok(None);
        }
        self.0.read_now(|tables, now| match tables.token(&hash_of(token))? {
            Some(issued) if is_in_force(tables, &issued, now)? => Ok(Some(issued)),
            _ => Ok(None),
        })
    }

    /// Whom `token` speaks for without bounds. `None` for one that has a [`Delegation`].
    pub fn bearer_of(&self, token: &str) -> Result<Option<Bearer>, LedgerError> {
        Ok(self.look_up(token)?.filter(|it| it.delegation.is_none()).map(|it| it.bearer))
    }

    /// The tokens in force, oldest first.
    pub fn tokens(&self) -> Result<Vec<IssuedToken>, LedgerError> {
        let mut tokens = self.0.read_now(|tables, now| {
            let in_force =
                |it| is_in_force(tables, &it, now).map(|is| is.then_some(it)).transpose();
            tables.tokens()?.into_iter().filter_map(in_force).collect::<Result<Vec<_>>>()
        })?;
        tokens.sort_by_key(|token| token.at);
        Ok(tokens)
    }

    /// Revokes the token that has this id, if one has, and gives what it revoked. An approver's
    /// votes on the payments that are not yet signed go with any of their tokens.
    pub fn revoke_token(&self, id: &TokenId, by: &Actor) -> Result<Vec<IssuedToken>, LedgerError> {
        self.0.write(|tx| revoke(tx, |token| token.id == *id, by))
    }

    /// Revokes all of a bearer's tokens, and gives them.
    pub fn revoke_tokens_of(
        &self,
        bearer: Bearer,
        by: &Actor,
    ) -> Result<Vec<IssuedToken>, LedgerError> {
        let bearer = bearer.normalized();
        self.0.write(|tx| revoke(tx, |token| token.bearer == bearer, by))
    }
}

fn issue(
    tx: WriteTx,
    token: &Token,
    bearer: Bearer,
    by: &Actor,
    delegation: Option<Delegation>,
) -> Result<IssuedToken> {
    let (id, hash) = (TokenId::from_id_or_token(token.reveal()), hash_of(token.reveal()));
    let issued = IssuedToken { id, bearer, by: by.clone(), at: tx.now, delegation, hash };
    tx.tables.insert_token(&issued)?;
    tx.audit("token_issued", json!({"token": issued}))?;
    Ok(issued)
}

/// With each token go those that its bearer has issued with it.
pub(super) fn revoke(
    tx: WriteTx,
    is_meant: impl Fn(&IssuedToken) -> bool,
    by: &Actor,
) -> Result<Vec<IssuedToken>> {
    let (mut revoked, mut others): (Vec<_>, Vec<_>) =
        tx.tables.tokens()?.into_iter().partition(is_meant);
    let mut done = 0;
    while let Some(token) = revoked.get(done).cloned() {
        tx.tables.delete_token(&token)?;
        tx.audit("token_revoked", json!({"token": token, "by": by}))?;
        if let Bearer::Approver(name) = &token.bearer {
            withdraw_votes(tx, &Approver::new(name))?;
        }
        let is_child = |it: &mut IssuedToken| {
            it.delegation.as_ref().is_some_and(|it| it.parent.as_ref() == Some(&token.id))
        };
        revoked.extend(others.extract_if(.., is_child));
        done += 1;
    }
    Ok(revoked)
}

fn is_in_force(tables: Tables, token: &IssuedToken, now: Timestamp) -> Result<bool> {
    let Some(Delegation { budget, expires_at, .. }) = &token.delegation else { return Ok(true) };
    Ok(now < *expires_at && tables.budget(budget)?.is_some_and(|it| it.is_open(now)))
}

fn narrowed(tx: WriteTx, agent: &Agent, mut asked: Delegation) -> Result<Answer<Delegation>> {
    let (tokens, budget) = (tx.tables.tokens()?, tx.tables.budget(&asked.budget)?);
    let parent = tokens.iter().find(|it| Some(&it.id) == asked.parent.as_ref());
    let delegated =
        tokens.iter().filter(|it| it.delegation.is_some() && it.bearer.name() == agent.as_str());
    let refuse =
        |message: String| Ok(Err(ToolChainError::new(ErrorCode::PermissionDenied, message)));
    let Some(budget) = budget.filter(|it| it.agent == *agent) else {
        return Ok(Err(TaskBudget::not_found("budget", &asked.budget)));
    };
    if let Some(freeze) = tx.tables.freeze_on(agent)? {
        return Ok(Err(freeze.into()));
    } else if asked.parent.is_some() && parent.is_none() {
        return refuse("The token that this call came with has ended".to_owned());
    } else if delegated.count() >= MOST_DELEGATED {
        return refuse(format!(
            "This agent has issued {MOST_DELEGATED} tokens whose budgets are open"
        ));
    }
    let bounds =
        [budget.expires_at, parent.and_then(|it| Some(it.delegation.as_ref()?.expires_at))];
    asked.expires_at = bounds.into_iter().flatten().fold(asked.expires_at, Timestamp::min);
    Ok(budget.check_open(tx.now).map(|()| asked))
}
