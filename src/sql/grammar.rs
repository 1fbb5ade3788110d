//! The grammars that sqlparser is given.

use std::any::TypeId;

use sqlparser::dialect::{Dialect as Grammar, GenericDialect, dialect_from_str};

/// `None` if the statement has a lambda, whose parameter this grammar would take for a column.
pub fn named(name: &str, dialect: &super::Dialect, has_arrow: bool) -> Option<Box<dyn Grammar>> {
    let grammar = dialect_from_str(name).unwrap_or_else(|| Box::new(GenericDialect));
    if dialect.arrow_is_lambda && grammar.is::<GenericDialect>() {
        return Some(Box::new(GenericWithLambdas));
    }
    (!dialect.arrow_is_lambda || !has_arrow || grammar.supports_lambda_functions())
        .then_some(grammar)
}

/// The generic grammar reads the most kinds of query, but no lambda.
#[derive(Debug)]
struct GenericWithLambdas;

macro_rules! as_generic {
    ($($question:ident)*) => {
        $(fn $question(&self) -> bool {
            GenericDialect.$question()
        })*
    };
}

impl Grammar for GenericWithLambdas {
    fn dialect(&self) -> TypeId {
        GenericDialect.dialect()
    }

    fn is_identifier_start(&self, letter: char) -> bool {
        GenericDialect.is_identifier_start(letter)
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        GenericDialect.is_identifier_part(letter)
    }

    fn supports_lambda_functions(&self) -> bool {
        true
    }

    fn supports_tuple_element_access(&self) -> bool {
        true
    }

    as_generic! {
        supports_map_typedef_with_parentheses supports_literal_prefix_in_qualified_name
        supports_partition_by_after_order_by supports_array_join_syntax supports_group_by_expr
        supports_group_by_with_modifier supports_left_associative_joins_without_parens
        supports_connect_by supports_match_recognize supports_pipe_operator
        supports_window_function_null_treatment_arg supports_dictionary_syntax
        supports_window_clause_named_window_reference supports_select_wildcard_except
        support_map_literal_syntax allow_extract_custom allow_extract_single_quotes
        supports_extract_comma_syntax supports_parens_around_table_factor
        supports_values_as_table_factor supports_limit_comma supports_update_order_by
        supports_from_first_select supports_projection_trailing_commas supports_try_convert
        supports_bitwise_shift_operators supports_singular_value_keyword
        supports_comma_join_constraint supports_tilde_like_match_operator
        supports_aggregate_order_by_with_empty_args supports_in_table_expression
        supports_comparison_in_between_low_bound supports_named_fn_args_with_assignment_operator
        supports_struct_literal supports_empty_projections supports_array_typedef_with_brackets
        supports_match_against supports_filter_during_aggregation supports_select_wildcard_exclude
        supports_data_type_signed_suffix supports_data_type_zerofill_suffix
        supports_interval_options supports_select_wildcard_replace supports_select_wildcard_ilike
        supports_select_wildcard_rename supports_prewhere supports_with_fill supports_limit_by
        supports_interpolate supports_settings supports_table_partitions
        supports_table_inheritance_markers supports_select_format supports_comma_separated_trim
        supports_cte_without_as supports_select_item_multi_column_alias supports_xml_expressions
        supports_aliased_function_args
    }
}
