//! What a call, or a row of a batch, asks to have paid.

use errors_core::{ErrorCode, Result, ToolChainError, ValidationError};
use ledger::Terms;
use policy::{Address, Amount, Memo, Policy, RecipientError};

use super::Call;
use super::arguments::{Arguments, Operation};
use super::link::Link;

impl Call {
    /// The recipient is not looked up, unless something else is wrong: a repeat must find its
    /// payment even if the contact has since been removed.
    pub(super) fn terms(&self) -> Result<Terms> {
        let terms = self.terms_in(&self.arguments).ok().filter(|_| self.check_key().is_ok());
        terms.ok_or_else(|| ToolChainError::invalid_input(self.problems()))
    }

    /// Or else every problem with them that needs no policy.
    pub(super) fn terms_in(&self, arguments: &Arguments) -> Result<Terms, Vec<ValidationError>> {
        let mut problems = Vec::new();
        let link = self.link(arguments);
        let amount = match &link {
            // What is wrong with the link is said below.
            Err(_) if arguments.text("amount").is_none() => None,
            link => noted(
                &mut problems,
                self.amount(arguments, link.as_ref().ok().and_then(Option::as_ref)),
            ),
        };
        let link = noted(&mut problems, link).flatten();
        let memo = noted(&mut problems, memo(arguments, link.as_ref()));
        let metadata = noted(&mut problems, arguments.metadata());
        let execute_at = noted(&mut problems, arguments.execute_at());
        let repeat = noted(&mut problems, arguments.repeat());
        let link_references = link.map(|it| it.references).unwrap_or_default();
        if matches!(repeat, Some(Some(_))) && !link_references.is_empty() {
            problems
                .push(arguments.problem("repeat", "must be left out, since the link is paid once"));
        }
        let (Some(amount), Some(recipient), []) =
            (amount, arguments.text("recipient"), &problems[..])
        else {
            return Err(problems);
        };
        let mut terms = Terms::new(amount, recipient);
        terms.purpose = arguments.text("purpose").map(str::to_owned);
        terms.reference = arguments.text("reference").map(str::to_owned);
        (terms.memo, terms.link_references) = (memo.flatten(), link_references);
        (terms.metadata, terms.execute_at) = (metadata.flatten(), execute_at.flatten());
        (terms.repeat, terms.asks_approval) = (repeat.flatten(), arguments.asks_approval());
        Ok(terms)
    }

    /// Every problem with a payment's arguments that a schema cannot see.
    pub(super) fn problems(&self) -> Vec<ValidationError> {
        use Operation::{Estimate, Fetch, Initialize, Pay};
        let own = match self.arguments.operation() {
            Ok(Pay | Initialize | Estimate) => {
                self.payment_problems(&self.arguments, self.resources.policy().ok().as_deref())
            }
            Ok(Fetch) => Vec::new(),
            _ => return Vec::new(),
        };
        own.into_iter().chain(self.check_key().err()).chain(self.max_amount().err()).collect()
    }

    pub(super) fn payment_problems(
        &self,
        arguments: &Arguments,
        policy: Option<&Policy>,
    ) -> Vec<ValidationError> {
        let mut problems = self.terms_in(arguments).err().unwrap_or_default();
        if let (Some(policy), Some(recipient), Ok(None)) =
            (policy, arguments.text("recipient"), self.link(arguments))
            && let Err(why) = policy.resolve(recipient)
        {
            let after_amount = problems.iter().take_while(|it| it.field == "amount").count();
            problems.insert(after_amount, arguments.problem("recipient", why));
        }
        problems
    }

    /// The address that the recipient stands for under `policy`. A contact's memo is added to `terms`.
    pub(super) fn destination(&self, terms: &mut Terms, policy: &Policy) -> Result<Address> {
        let address = match Link::read(&terms.recipient, self.resources.assets()) {
            Ok(Some(link)) => link.recipient,
            _ => policy
                .resolve(&terms.recipient)
                .map_err(|why| unknown(&terms.recipient, why, policy))?,
        };
        add_contact_memo(terms, address, policy).map(|()| address)
    }

    fn link(&self, arguments: &Arguments) -> Result<Option<Link>, ValidationError> {
        let link = Link::read(arguments.required("recipient")?, self.resources.assets());
        link.map_err(|why| arguments.problem("recipient", why))
    }

    fn amount(
        &self,
        arguments: &Arguments,
        link: Option<&Link>,
    ) -> Result<Amount, ValidationError> {
        let asked = link.and_then(|link| link.amount.as_ref());
        if let (Some(asked), None) = (asked, arguments.text("amount")) {
            return Ok(asked.clone());
        }
        let problem = |why: String| arguments.problem("amount", why);
        let amount = self.resources.assets().parse_amount(arguments.required("amount")?);
        match (amount.map_err(|why| problem(why.to_string()))?, asked, link) {
            (amount, Some(asked), _) if !amount.is_same_as(asked) => {
                Err(problem(format!("must be the link's {asked}, or be left out")))
            }
            (amount, _, Some(Link { asset, .. })) if amount.asset() != asset => {
                Err(problem(format!("must be in {}, which the link asks for", asset.symbol())))
            }
            (amount, ..) => Ok(amount),
        }
    }

    pub(super) fn max_amount(&self) -> Result<Option<Amount>, ValidationError> {
        let most =
            self.arguments.text("max_amount").map(|it| self.resources.assets().parse_amount(it));
        most.transpose().map_err(|error| self.arguments.problem("max_amount", error))
    }

    fn check_key(&self) -> Result<(), ValidationError> {
        match self.arguments.operation()? {
            Operation::Pay | Operation::Fetch => {
                self.arguments.required("idempotency_key").map(drop)
            }
            _ => Ok(()),
        }
    }
}

/// Holds `terms` to the memos that contacts give `address`, which is the destination or its owner.
pub(super) fn add_contact_memo(terms: &mut Terms, address: Address, policy: &Policy) -> Result<()> {
    let memo = policy.memo_for(&terms.recipient, address, terms.public_memo()).map_err(|why| {
        let asked = terms.memo.as_ref().map(Memo::as_str);
        ToolChainError::from(ValidationError::new("memo", why.to_string()).with_value(asked))
            .with_hint(
                "Pay the contact by its name, with no memo, or ask the operator to add a contact.",
            )
    })?;
    terms.contact_memo = memo.filter(|_| terms.memo.is_none());
    Ok(())
}

fn noted<T>(problems: &mut Vec<ValidationError>, read: Result<T, ValidationError>) -> Option<T> {
    read.map_err(|problem| problems.push(problem)).ok()
}

fn memo(arguments: &Arguments, link: Option<&Link>) -> Result<Option<Memo>, ValidationError> {
    let given = arguments.text("memo").map(str::parse::<Memo>).transpose();
    match (
        given.map_err(|why| arguments.problem("memo", why))?,
        link.and_then(|it| it.memo.clone()),
    ) {
        (Some(given), Some(asked)) if given != asked => {
            Err(arguments.problem("memo", "must be the link's memo, or be left out"))
        }
        (given, asked) => Ok(asked.or(given)),
    }
}

fn unknown(recipient: &str, why: RecipientError, policy: &Policy) -> ToolChainError {
    let shown = errors_core::excerpt(recipient, 64);
    let message = format!("`{shown}` is neither a Solana address nor a contact");
    let problem = ValidationError::new("recipient", why.to_string()).with_value(recipient);
    let error =
        ToolChainError::new(ErrorCode::InvalidRecipient, message).with_validation_errors([problem]);
    match why {
        RecipientError::UnknownContact { nearest, .. } if !nearest.is_empty() => error
            .with_hint(format!(
                "A contact called `{}` exists. Pay it only if that is who was meant.",
                nearest[0]
            ))
            .with_detail("nearest", nearest),
        RecipientError::UnknownContact { .. } => error.with_hint(format!(
            "Use the recipient's wallet address, or ask the operator to add the contact to {}.",
            policy.path()
        )),
        _ => error,
    }
}
