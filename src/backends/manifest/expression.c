/* Evaluates while it parses, by precedence climbing. */
#include "backends/manifest/expression.h"

#include "base/error.h"
#include "base/text.h"
#include "dispatch/tensor/tensor.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { MAX_DEPTH = 32 };

typedef struct parser {
    const char *at;
    const tgi_scope *scope;
    uint32_t attrs;
    int depth;
} parser;

static double exact(double value) { return fabs(value) <= 0x1p53 ? value : NAN; }
static double truth(bool holds, double a, double b) { return isnan(a) || isnan(b) ? NAN : (double)holds; }

static double either(double a, double b) { return truth(a != 0 || b != 0, a, b); }
static double both(double a, double b) { return truth(a != 0 && b != 0, a, b); }
static double equal(double a, double b) { return truth(a == b, a, b); }
static double unequal(double a, double b) { return truth(a != b, a, b); }
static double at_most(double a, double b) { return truth(a <= b, a, b); }
static double at_least(double a, double b) { return truth(a >= b, a, b); }
static double less(double a, double b) { return truth(a < b, a, b); }
static double greater(double a, double b) { return truth(a > b, a, b); }
static double add(double a, double b) { return a + b; }
static double subtract(double a, double b) { return a - b; }
static double multiply(double a, double b) { return a * b; }
static double divide(double a, double b) { return b == 0 ? NAN : a / b; }
static double modulo(double a, double b) {
    double rest = fmod(exact(a), exact(b));
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
static double floor_divide(double a, double b) { return round((a - modulo(a, b)) / b); }
static double ceil_divide(double a, double b) { return -floor_divide(-a, b); }
static double least(double a, double b) { return a < b || isnan(a) ? a : b; }
static double most(double a, double b) { return a > b || isnan(a) ? a : b; }

typedef struct binary {
    const char *token;
    double (*apply)(double, double);
    int precedence;
} binary;

enum { OR, AND, COMPARISON, SUM, PRODUCT, UNARY };

/* A token comes before any that it begins with. */
static const binary operators[] = {
    {"or", either, OR},          {"and", both, AND},          {"==", equal, COMPARISON},
    {"!=", unequal, COMPARISON}, {"<=", at_most, COMPARISON}, {">=", at_least, COMPARISON},
    {"<", less, COMPARISON},     {">", greater, COMPARISON},  {"+", add, SUM},
    {"-", subtract, SUM},        {"*", multiply, PRODUCT},    {"//", floor_divide, PRODUCT},
    {"/", divide, PRODUCT},      {"%", modulo, PRODUCT},
};
static const binary functions[] = {{"cdiv", ceil_divide, 0}, {"min", least, 0}, {"max", most, 0}};

static bool accept(parser *p, const char *token) {
    p->at += strspn(p->at, " ");
    int length = (int)strlen(token);
    if (strncmp(p->at, token, (size_t)length) != 0 ||
        (isalpha(*token) && tgi_identifier_length(p->at) != length))
        return false;
    p->at += length;
    return true;
}

static tg_status unexpected(const parser *p, const char *wanted) {
    return TGI_FAIL(TG_ERR_PLUGIN, "expected %s %s%.20s%s", wanted, *p->at ? "at \"" : "at the end", p->at,
                    *p->at ? "\"" : "");
}

static tg_status expect(parser *p, const char *token) {
    return accept(p, token) ? TG_OK : unexpected(p, token);
}

static double digits(parser *p) {
    double value = 0;
    for (; isdigit((unsigned char)*p->at); p->at++)
        value = value * 10 + (*p->at - '0');
    return value;
}

/* Not by strtod, whose decimal point follows the program's locale. */
static double number(parser *p) {
    double value = digits(p), exponent = 0;
    if (*p->at == '.')
        for (p->at++; isdigit((unsigned char)*p->at); p->at++, exponent--)
            value = value * 10 + (*p->at - '0');
    if (*p->at == 'e' && (isdigit((unsigned char)p->at[1]) || p->at[1] == '-' || p->at[1] == '+')) {
        p->at++;
        bool is_negative = *p->at == '-';
        p->at += !isdigit((unsigned char)*p->at);
        exponent += is_negative ? -digits(p) : digits(p);
    }
    return exponent < 0 ? value / pow(10, -exponent) : value * pow(10, exponent);
}

static tg_status operand_fact(parser *p, const tg_tensor *tensor, double *value) {
    TG_TRY(expect(p, "."));
    if (accept(p, "size")) {
        *value = (double)tg_element_count(tensor);
        return TG_OK;
    }
    if (accept(p, "span")) {
        tgi_span span = tgi_span_of(tensor);
        *value = (double)(span.end - span.begin) / (double)tg_dtype_size(tensor->dtype);
        return TG_OK;
    }
    const int64_t *values = accept(p, "shape") ? tensor->shape : accept(p, "stride") ? tensor->stride : NULL;
    if (!values)
        return unexpected(p, "shape, stride, size or span");
    TG_TRY(expect(p, "["));
    if (!isdigit((unsigned char)*p->at))
        return unexpected(p, "an axis, counted from 0,");
    double axis = digits(p);
    if (axis >= tensor->rank)
        return TGI_FAIL(TG_ERR_PLUGIN, "an operand of rank %d has no axis %g", tensor->rank, axis);
    *value = (double)values[(int)axis];
    return expect(p, "]");
}

static tg_status variable(parser *p, double *value) {
    const tg_problem *problem = p->scope->problem;
    const tg_op *op = problem->op;
    for (int slot = 0; slot < TGI_BOUND_SLOTS; slot++)
        if (p->scope->operands[slot].dtype != TG_NO_DTYPE && accept(p, tgi_slot_spec(op, slot)->name))
            return operand_fact(p, &p->scope->operands[slot], value);
    for (size_t i = 0; tg_dim_name(op, i); i++) {
        if (accept(p, tg_dim_name(op, i))) {
            *value = (double)problem->dim[i];
            return TG_OK;
        }
    }
    for (int i = 0; i < TG_MAX_ATTRS && op->attrs[i].name; i++) {
        if (accept(p, op->attrs[i].name)) {
            double number = tg_attr_float(problem, op->attrs[i].name);
            *value = op->attrs[i].type == TG_ATTR_FLOAT ? number : exact(number);
            p->attrs |= 1U << i;
            return TG_OK;
        }
    }
    *value = p->scope->sm_count;
    return accept(p, "sm_count") ? TG_OK
                                 : unexpected(p, "a number, a bound operand, a dimension or an attribute");
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it.
static tg_status expression(parser *p, int precedence, double *value);

static tg_status enclosed(parser *p, const char *before, const char *after, double *value) {
    TG_TRY(expect(p, before));
    TG_TRY(expression(p, OR, value));
    return expect(p, after);
}

static tg_status primary(parser *p, double *value) {
    if (accept(p, "-")) {
        TG_TRY(expression(p, UNARY, value));
        *value = -*value;
        return TG_OK;
    }
    if (isdigit((unsigned char)*p->at)) {
        *value = number(p);
        return TG_OK;
    }
    if (*p->at == '(')
        return enclosed(p, "(", ")", value);
    if (accept(p, "sqrt")) {
        TG_TRY(enclosed(p, "(", ")", value));
        *value = sqrt(*value);
        return TG_OK;
    }
    for (const binary *function = functions; function < functions + TGI_COUNT(functions); function++) {
        if (accept(p, function->token)) {
            double second = 0;
            TG_TRY(enclosed(p, "(", ",", value));
            TG_TRY(enclosed(p, "", ")", &second));
            *value = function->apply(*value, second);
            return TG_OK;
        }
    }
    return variable(p, value);
}

static const binary *next_operator(parser *p, int precedence) {
    for (const binary *each = operators; each < operators + TGI_COUNT(operators); each++)
        if (each->precedence >= precedence && accept(p, each->token))
            return each;
    return NULL;
}

static tg_status expression(parser *p, int precedence, double *value) {
    if (++p->depth > MAX_DEPTH)
        return TGI_FAIL(TG_ERR_PLUGIN, "it nests more than %d deep", MAX_DEPTH);
    TG_TRY(primary(p, value));
    bool compared = false;
    for (const binary *infix; (infix = next_operator(p, precedence));) {
        if (compared && infix->precedence == COMPARISON)
            return TGI_FAIL(TG_ERR_PLUGIN, "comparisons do not chain: join them with `and`");
        compared = infix->precedence == COMPARISON;
        double right = 0;
        TG_TRY(expression(p, infix->precedence + 1, &right));
        *value = infix->apply(*value, right);
    }
    p->depth--;
    return TG_OK;
}
// NOLINTEND(misc-no-recursion)

tg_status tgi_evaluate(const char *text, const tgi_scope *scope, tgi_result *result) {
    parser p = {.at = text, .scope = scope};
    TG_TRY(expression(&p, OR, &result->value));
    result->attrs = p.attrs;
    return *p.at ? unexpected(&p, "an operator") : TG_OK;
}
