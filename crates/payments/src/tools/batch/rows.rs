//! Reading a batch's rows, and saying what is wrong with them.

use errors_core::{ErrorCode, Result, ToolChainError, ValidationError};
use ledger::{IdempotencyKey, RowMistake, Terms};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::tools::Call;
use crate::tools::arguments::Arguments;

/// They are all judged and held in one transaction, for which other payments wait.
const MOST_ROWS: usize = 2000;
const FIELDS: [(&str, usize); 6] = [
    ("amount", usize::MAX),
    ("recipient", usize::MAX),
    ("memo", usize::MAX),
    ("reference", 256),
    ("purpose", 500),
    ("idempotency_key", 256),
];
/// `details.rows` has them all.
const MOST_VALIDATION_ERRORS: usize = 20;

pub(super) struct Row {
    /// From 1.
    pub(super) number: u32,
    pub(super) arguments: Arguments,
    pub(super) key: IdempotencyKey,
    pub(super) digest: String,
    /// `None` if something is wrong with the row.
    pub(super) terms: Option<Terms>,
}

impl Call {
    pub(super) fn rows(&self) -> Result<Vec<Row>> {
        let key = self.arguments.required("idempotency_key")?;
        let given = self.arguments.config()["payments"].as_array().map_or(&[][..], Vec::as_slice);
        if !(1..=MOST_ROWS).contains(&given.len()) {
            let problem = format!("must have 1 to {MOST_ROWS} rows, and has {}", given.len());
            return Err(ValidationError::new("payments", problem).into());
        }
        let row = |(number, given): (u32, &Value)| {
            let arguments = Arguments::of_row(given.clone());
            let terms = self.terms_in(&arguments).ok().filter(|_| malformed(&arguments).is_empty());
            let asked = terms.as_ref().map_or_else(|| given.clone(), |it| asked(it, &arguments));
            let purpose = self.arguments.text("purpose");
            let terms = terms.map(|mut terms| {
                terms.purpose = terms.purpose.or(purpose.map(str::to_owned));
                terms
            });
            Row {
                number,
                key: arguments
                    .key()
                    .unwrap_or_else(|| IdempotencyKey::new(format!("{key}#{number}"))),
                digest: hex::encode(&Sha256::digest(asked.to_string())[..8]),
                terms,
                arguments,
            }
        };
        Ok((1..).zip(given).map(row).collect())
    }
}

/// What a row asks for, however it is spelt. Its digest is stored, so this never changes.
fn asked(terms: &Terms, arguments: &Arguments) -> Value {
    let (amount, mut metadata) = (&terms.amount, json!(terms.metadata));
    metadata.sort_all_objects();
    let reference = terms.reference.as_deref().map(str::to_lowercase);
    json!([
        amount.asset().mint(),
        amount.units(),
        terms.recipient,
        reference,
        terms.memo,
        terms.purpose,
        metadata,
        arguments.key()
    ])
}

/// What a schema would find in a single payment. It is found here, so that it is told by row.
pub(super) fn malformed(row: &Arguments) -> Vec<ValidationError> {
    let Some(fields) = row.config().as_object() else {
        return vec![ValidationError::new("", "must be an object")];
    };
    let problem = |(name, value): (&String, &Value)| {
        let why = match (FIELDS.iter().find(|it| it.0 == name), value) {
            (_, Value::Null) => return None,
            (Some(&(_, most)), Value::String(text)) if text.chars().count() > most => {
                format!("must have at most {most} characters")
            }
            (Some(_), Value::String(_)) => return None,
            (Some(_), _) => "must be a string".to_owned(),
            (None, Value::Object(_)) if name == "metadata" => return None,
            (None, _) if name == "metadata" => "must be an object".to_owned(),
            (None, _) => "is not a field of a row".to_owned(),
        };
        Some(row.problem(name, why))
    };
    fields.iter().filter_map(problem).collect()
}

pub(super) fn of_field(ValidationError { field, error, .. }: ValidationError) -> RowMistake {
    RowMistake {
        code: ErrorCode::InvalidInput,
        field: Some(field).filter(|it| !it.is_empty()),
        error,
    }
}

/// What the row would have failed with as a payment of its own.
pub(super) fn of_error(mut error: ToolChainError) -> RowMistake {
    match (error.code, error.failed_at.validation_errors.pop()) {
        (ErrorCode::InvalidInput, Some(problem)) => of_field(problem),
        (code, _) => {
            let nearest = error.details.get("nearest").and_then(|it| it[0].as_str());
            let nearest =
                nearest.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
            RowMistake { code, field: None, error: format!("{}{nearest}", error.message) }
        }
    }
}

pub(super) fn as_json(number: u32, mistake: &RowMistake) -> Value {
    json!({"row": number, "code": mistake.code, "field": mistake.field, "error": mistake.error})
}

/// The refusal of a batch of `count` rows for its `mistakes`, which are in order.
pub(super) fn refusal(mistakes: &[(u32, RowMistake)], count: usize) -> ToolChainError {
    let problems = mistakes.iter().take(MOST_VALIDATION_ERRORS).map(|(number, it)| {
        let field = it.field.as_ref().map(|name| format!(".{name}")).unwrap_or_default();
        ValidationError::new(format!("payments[{}]{field}", number - 1), &it.error)
    });
    let bad = mistakes.chunk_by(|one, next| one.0 == next.0).count();
    let message = format!("{bad} of the batch's {count} rows cannot be paid, so none was");
    ToolChainError::new(ErrorCode::InvalidInput, message)
        .with_validation_errors(problems)
        .with_detail(
            "rows",
            Vec::from_iter(mistakes.iter().map(|(number, it)| as_json(*number, it))),
        )
        .with_hint(
            "Correct or remove the rows in details.rows, and call again with the same key. To pay \
             the others without them, set skip_bad_rows.",
        )
}
