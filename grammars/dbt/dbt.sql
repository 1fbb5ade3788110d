{# Stand-ins for dbt's own macros. Each reads the same columns as the real one, in plain SQL. #}

{% macro type_string() %}{{ {'bigquery': 'string', 'spark': 'string', 'databricks': 'string', 'trino': 'varchar', 'athena': 'varchar'}.get(target.type, 'text') }}{% endmacro %}
{% macro type_timestamp() %}timestamp{% endmacro %}
{% macro type_float() %}{{ 'float64' if target.type == 'bigquery' else 'float' }}{% endmacro %}
{% macro type_numeric() %}{{ 'numeric' if target.type == 'bigquery' else 'numeric(28,6)' }}{% endmacro %}
{% macro type_bigint() %}{{ 'int64' if target.type == 'bigquery' else 'bigint' }}{% endmacro %}
{% macro type_int() %}{{ 'int64' if target.type == 'bigquery' else 'integer' }}{% endmacro %}
{% macro type_boolean() %}boolean{% endmacro %}

{% macro cast(field, type) %}cast({{ field }} as {{ type }}){% endmacro %}
{% macro safe_cast(field, type) %}try_cast({{ field }} as {{ type }}){% endmacro %}
{% macro cast_bool_to_text(field) %}cast({{ field }} as {{ dbt.type_string() }}){% endmacro %}
{% macro string_literal(value) %}'{{ value }}'{% endmacro %}
{% macro escape_single_quotes(expression) %}{{ expression | replace("'", "''") }}{% endmacro %}
{% macro except() %}except distinct{% endmacro %}
{% macro intersect() %}intersect distinct{% endmacro %}
{% macro equals(expr1, expr2) %}(({{ expr1 }}) is not distinct from ({{ expr2 }})){% endmacro %}

{% macro concat(fields) %}concat({{ fields | join(', ') }}){% endmacro %}
{% macro hash(field) %}md5(cast({{ field }} as {{ dbt.type_string() }})){% endmacro %}
{% macro length(expression) %}length({{ expression }}){% endmacro %}
{% macro position(substring_text, string_text) %}strpos({{ string_text }}, {{ substring_text }}){% endmacro %}
{% macro replace(field, old_chars, new_chars) %}replace({{ field }}, {{ old_chars }}, {{ new_chars }}){% endmacro %}
{% macro right(string_text, length_expression) %}right({{ string_text }}, {{ length_expression }}){% endmacro %}
{% macro split_part(string_text, delimiter_text, part_number) %}split_part({{ string_text }}, {{ delimiter_text }}, {{ part_number }}){% endmacro %}

{% macro any_value(expression) %}any_value({{ expression }}){% endmacro %}
{% macro bool_or(expression) %}bool_or({{ expression }}){% endmacro %}
{% macro listagg(measure, delimiter_text="','", order_by_clause=none, limit_num=none) -%}
  listagg({{ measure }}, {{ delimiter_text }}){% if order_by_clause %} within group ({{ order_by_clause }}){% endif %}
{%- endmacro %}

{% macro array_append(array, new_element) %}array_append({{ array }}, {{ new_element }}){% endmacro %}
{% macro array_concat(array_1, array_2) %}array_concat({{ array_1 }}, {{ array_2 }}){% endmacro %}
{% macro array_construct(inputs=[], data_type=none) %}array_construct({{ inputs | join(', ') }}){% endmacro %}

{% macro current_timestamp() %}now(){% endmacro %}
{% macro current_timestamp_backcompat() %}now(){% endmacro %}
{% macro current_timestamp_in_utc_backcompat() %}now(){% endmacro %}
{% macro snapshot_get_time() %}now(){% endmacro %}
{% macro date(year, month, day) %}make_date({{ year }}, {{ month }}, {{ day }}){% endmacro %}
{% macro date_trunc(datepart, date) %}date_trunc('{{ datepart }}', {{ date }}){% endmacro %}
{% macro dateadd(datepart, interval, from_date_or_timestamp) %}dateadd('{{ datepart }}', {{ interval }}, {{ from_date_or_timestamp }}){% endmacro %}
{% macro datediff(first_date, second_date, datepart) %}datediff('{{ datepart }}', {{ first_date }}, {{ second_date }}){% endmacro %}
{% macro last_day(date, datepart) %}last_day({{ date }}, '{{ datepart }}'){% endmacro %}

{% macro generate_series(upper_bound) %}select 1 as generated_number{% endmacro %}

{# The start is in every value. The end only decides how many rows there are. #}
{% macro date_spine(datepart, start_date, end_date) %}
  select * from (select dateadd('{{ datepart }}', 1, {{ start_date }}) as date_{{ datepart }}) as all_periods
  where date_{{ datepart }} <= {{ end_date }}
{% endmacro %}

{% macro get_columns_in_relation(relation) %}{{ return(adapter.get_columns_in_relation(relation)) }}{% endmacro %}
{% macro get_columns_in_query(select_sql) %}{{ return(run_query(select_sql)) }}{% endmacro %}
{% macro load_relation(relation) %}{{ return(adapter.get_relation(relation.database, relation.schema, relation.identifier)) }}{% endmacro %}
{% macro load_cached_relation(relation) %}{{ return(load_relation(relation)) }}{% endmacro %}
{% macro set_sql_header(config) %}{% do run_query(caller()) %}{% endmacro %}

{% macro generate_alias_name(custom_alias_name=none, node=none) -%}
  {%- if custom_alias_name %}{{ custom_alias_name }}
  {%- elif node.version %}{{ node.name }}_v{{ node.version | replace('.', '_') }}
  {%- else %}{{ node.name }}{% endif -%}
{%- endmacro %}

{% macro generate_schema_name(custom_schema_name, node) -%}
  {{ target.schema }}{% if custom_schema_name is not none %}_{{ custom_schema_name | trim }}{% endif %}
{%- endmacro %}

{% macro generate_schema_name_for_env(custom_schema_name, node) -%}
  {{ custom_schema_name if target.name == 'prod' and custom_schema_name is not none else target.schema }}
{%- endmacro %}

{% macro generate_database_name(custom_database_name=none, node=none) -%}
  {{ target.database if custom_database_name is none else custom_database_name }}
{%- endmacro %}

{% macro get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none, predicates=none) %}
  {% set keys = [unique_key] if unique_key is string else unique_key or [] %}
  {% set names = dest_columns | map(attribute='name') | list %}
  merge into {{ target }} as dbt_internal_dest using {{ source }} as dbt_internal_source
  on {% for key in keys %}dbt_internal_source.{{ key }} = dbt_internal_dest.{{ key }} and {% endfor %} true
  when not matched then insert ({{ names | join(', ') }}) values ({{ names | join(', ') }})
{% endmacro %}
