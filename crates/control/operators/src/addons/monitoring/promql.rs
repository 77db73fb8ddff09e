//! Confines a query to the series that have one label's value.

use anyhow::{Result, anyhow, bail, ensure};
use promql_parser::label::{MatchOp, Matcher};
use promql_parser::parser::{Expr, VectorSelector, parse};

const LONGEST: usize = 8192;
/// The syntax tree is walked by recursion, and can be half as deep as the text is long.
const STACK_BYTES: usize = 256 << 20;

pub fn confine(query: &str, label: &str, value: &str) -> Result<String> {
    ensure!(query.len() <= LONGEST, "a query has at most {LONGEST} bytes");
    let rewrite = || {
        let mut expression = parse(query).map_err(|error| anyhow!(error))?;
        add(&mut expression, &Matcher::new(MatchOp::Equal, label, value))?;
        Ok(expression.to_string())
    };
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, rewrite)?;
        thread.join().unwrap_or_else(|_| Err(anyhow!("the query cannot be read")))
    })
}

/// The library's own walk leaves out an aggregation's parameter.
fn add(expression: &mut Expr, matcher: &Matcher) -> Result<()> {
    match expression {
        Expr::Aggregate(it) => {
            it.param.iter_mut().chain([&mut it.expr]).try_for_each(|it| add(it, matcher))
        }
        Expr::Binary(it) => add(&mut it.lhs, matcher).and(add(&mut it.rhs, matcher)),
        Expr::Call(it) => it.args.args.iter_mut().try_for_each(|it| add(it, matcher)),
        Expr::Paren(it) => add(&mut it.expr, matcher),
        Expr::Subquery(it) => add(&mut it.expr, matcher),
        Expr::Unary(it) => add(&mut it.expr, matcher),
        Expr::MatrixSelector(it) => narrow(&mut it.vs, matcher),
        Expr::VectorSelector(it) => narrow(it, matcher),
        Expr::NumberLiteral(_) | Expr::StringLiteral(_) => Ok(()),
        Expr::Extension(_) => bail!("the query is not PromQL"),
    }
}

fn narrow(selector: &mut VectorSelector, matcher: &Matcher) -> Result<()> {
    // A name is written back as it is.
    let is_plain =
        |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | ':'));
    ensure!(
        selector.matchers.or_matchers.is_empty() && selector.name.iter().all(is_plain),
        "the selector is not PromQL"
    );
    selector.matchers.matchers.push(matcher.clone());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_selector_is_confined() {
        for (query, expected) in [
            ("up", r#"up{n="a"}"#),
            (r#"up{n="b"}"#, r#"up{n="a",n="b"}"#),
            ("topk(scalar(x), rate(y[5m]))", r#"topk(scalar(x{n="a"}), rate(y{n="a"}[5m]))"#),
            (r#"-(x) or {l='"} or y{'} # z"#, r#"-(x{n="a"}) or {l="\"} or y{",n="a"}"#),
        ] {
            assert_eq!(confine(query, "n", "a").unwrap(), expected);
        }
        assert!(confine(r#"{a="1" or b="2"}"#, "n", "a").is_err());
    }

    #[test]
    fn the_deepest_query_does_not_end_the_process() {
        assert!(confine(&format!("{}x{}", "(".repeat(4000), ")".repeat(4000)), "n", "a").is_ok());
        assert!(confine(&"x".repeat(LONGEST + 1), "n", "a").is_err());
    }
}
