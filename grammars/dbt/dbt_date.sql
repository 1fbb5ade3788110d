{# Stand-ins for dbt_date. #}

{% set preferred = ['get_base_dates', 'date_spine'] %}

{% macro date_spine(datepart, start_date, end_date) %}{{ dbt.date_spine(datepart, start_date, end_date) }}{% endmacro %}
{% macro get_base_dates(start_date=none, end_date=none, n_dateparts=none, datepart='day') -%}
  select cast(now() as timestamp) as date_{{ datepart }}
{%- endmacro %}

{% macro get_date_dimension(start_date, end_date) %}
  select {% for name in [
    'date_day', 'prior_date_day', 'next_date_day', 'prior_year_date_day', 'prior_year_over_year_date_day',
    'day_of_week', 'day_of_week_iso', 'day_of_week_name', 'day_of_week_name_short', 'day_of_month', 'day_of_year',
    'week_start_date', 'week_end_date', 'prior_year_week_start_date', 'prior_year_week_end_date', 'week_of_year',
    'iso_week_start_date', 'iso_week_end_date', 'prior_year_iso_week_start_date', 'prior_year_iso_week_end_date',
    'iso_week_of_year', 'prior_year_week_of_year', 'prior_year_iso_week_of_year', 'month_of_year', 'month_name',
    'month_name_short', 'month_start_date', 'month_end_date', 'prior_year_month_start_date',
    'prior_year_month_end_date', 'quarter_of_year', 'quarter_start_date', 'quarter_end_date', 'year_number',
    'year_start_date', 'year_end_date'
  ] %}now() as {{ name }}{{ ', ' if not loop.last }}{% endfor %}
{% endmacro %}

{% macro now(tz=none) %}now(){% endmacro %}
{% macro today(tz=none) %}current_date{% endmacro %}
{% macro shifted(date, n=1) %}dateadd('day', {{ n }}, {{ date or 'current_date' }}){% endmacro %}
{% macro yesterday(date=none, tz=none) %}{{ dbt_date.shifted(date) }}{% endmacro %}
{% macro tomorrow(date=none, tz=none) %}{{ dbt_date.shifted(date) }}{% endmacro %}
{% macro n_days_ago(n, date=none, tz=none) %}{{ dbt_date.shifted(date, n) }}{% endmacro %}
{% macro n_days_away(n, date=none, tz=none) %}{{ dbt_date.shifted(date, n) }}{% endmacro %}
{% macro n_weeks_ago(n, tz=none) %}{{ dbt_date.shifted(none, n) }}{% endmacro %}
{% macro n_weeks_away(n, tz=none) %}{{ dbt_date.shifted(none, n) }}{% endmacro %}
{% macro n_months_ago(n, tz=none) %}{{ dbt_date.shifted(none, n) }}{% endmacro %}
{% macro n_months_away(n, tz=none) %}{{ dbt_date.shifted(none, n) }}{% endmacro %}
{% macro last_week(tz=none) %}current_date{% endmacro %}
{% macro next_week(tz=none) %}current_date{% endmacro %}
{% macro last_month(tz=none) %}current_date{% endmacro %}
{% macro next_month(tz=none) %}current_date{% endmacro %}
{% macro periods_since(date_col, period_name='day', tz=none) %}datediff('{{ period_name }}', {{ date_col }}, now()){% endmacro %}

{% macro convert_timezone(column, target_tz=none, source_tz=none) %}convert_timezone('{{ target_tz }}', {{ column }}){% endmacro %}
{% macro from_unixtimestamp(epochs, format='seconds') %}to_timestamp({{ epochs }}){% endmacro %}
{% macro to_unixtimestamp(timestamp) %}date_part('epoch', {{ timestamp }}){% endmacro %}
{% macro round_timestamp(timestamp) %}date_trunc('day', {{ timestamp }}){% endmacro %}

{% macro date_part(datepart, date) %}date_part('{{ datepart }}', {{ date or 'current_date' }}){% endmacro %}
{% macro day_name(date) %}dayname({{ date }}){% endmacro %}
{% macro month_name(date) %}monthname({{ date }}){% endmacro %}
{% macro day_of_week(date) %}{{ dbt_date.date_part('dayofweek', date) }}{% endmacro %}
{% macro day_of_month(date) %}{{ dbt_date.date_part('day', date) }}{% endmacro %}
{% macro day_of_year(date) %}{{ dbt_date.date_part('dayofyear', date) }}{% endmacro %}
{% macro week_of_year(date=none) %}{{ dbt_date.date_part('week', date) }}{% endmacro %}
{% macro iso_week_of_year(date=none) %}{{ dbt_date.date_part('isoweek', date) }}{% endmacro %}
{% macro week_start(date=none) %}date_trunc('week', {{ date or 'current_date' }}){% endmacro %}
{% macro week_end(date=none) %}last_day({{ date or 'current_date' }}, 'week'){% endmacro %}
{% macro iso_week_start(date=none) %}{{ dbt_date.week_start(date) }}{% endmacro %}
{% macro iso_week_end(date=none) %}{{ dbt_date.week_end(date) }}{% endmacro %}
