/* Stepwise regression by partial F tests. The term with the largest p-value leaves if that is above
 * the level to remove. Failing that, the one with the smallest enters if it is below the level to
 * enter.
 *
 * A move of rank r has chi^2 = r F = dfd gain / RSS, with the larger model's RSS and dfd. Among
 * moves of one rank, the order of the p-values is that of the gains, and a level is a bound on
 * gain / RSS. Both are polynomial conditions. Only the leaders of unequal ranks need their p-values
 * compared, which is done by subdivision. */
#include <float.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "law.h"
#include "stepwise.h"

enum {
    CACHED_PRICES = 512,
    /* Two p-values that cross twice within 2^-DEEPEST of a stretch on which both are monotone are
     * taken to touch. */
    DEEPEST = 12,
    MOST_TURNS = 2 * SEL_MAX_DEGREE + 1,
};

/* Relative: the precision of a critical value, and the difference in log p that is a tie. */
static const double QUANTILE_PRECISION = 1e-13, TIE = 1e-10;

/* A critical value costs a search, and a walk meets the same few again and again. */
typedef struct {
    int change, dfd;
    double price;
} cached_price;

/* The residual degrees of freedom of the larger of the two models. */
static int residual_df(const sel_walker *w, const sel_node *node, sel_move move)
{
    const sel_design *d = w->factor.design;
    return (int)sel_training_rows(d, w->trace->view) - d->intercept - (int)node->entries.count -
           (move.removes ? 0 : move.rank);
}

/* A term is significant where RSS_without / RSS_with > 1 + chi^2 / dfd, at the critical chi. */
static double price_of_level(sel_walker *w, const sel_node *node, sel_move move)
{
    int sign = move.removes ? -1 : 1, change = sign * move.rank, dfd = residual_df(w, node, move);
    if (dfd < 1) return sign * SEL_HIGHEST_PRICE;
    cached_price *known =
        (cached_price *)w->own + sel_key((uint64_t)dfd << 32 ^ (uint32_t)change) % CACHED_PRICES;
    if (known->change != change || known->dfd != dfd) {
        sel_law law = sel_standard_law(SEL_ROOT_F, move.rank, dfd);
        double level = move.removes ? w->procedure->p_to_remove : w->procedure->p_to_enter;
        double chi = sel_tail_distance(&law, log(level), QUANTILE_PRECISION);
        *known = (cached_price){change, dfd, sign * log1p(chi * chi / dfd)};
    }
    return known->price;
}

/* A move's F test along the curve. */
typedef struct {
    sel_move move;
    sel_law law;
    sel_quartic gain, rss;
} f_test;

static f_test test_of(const sel_walker *w, const sel_node *node, const sel_option *option)
{
    const sel_curve *curve = w->trace->curve;
    sel_move move = option->move;
    f_test test = {move, sel_standard_law(SEL_ROOT_F, move.rank, residual_df(w, node, move)),
                   option->gain,
                   sel_form_along(&node->residual.training, curve->count, &curve->motion, 1)};
    for (int k = 0; k < 5 && !move.removes; k++) test.rss.c[k] -= test.gain.c[k];
    /* As in the losses, so that an exact fit has a finite statistic. */
    test.rss.c[0] += curve->noise2;
    return test;
}

/* -log p to enter, and log p to remove, so that the greater merit goes first. */
static double merit_at(const f_test *test, double t)
{
    double rss = sel_max(sel_poly_at(test->rss.c, 4, t), DBL_EPSILON * DBL_EPSILON);
    double chi2 = test->law.dfd * sel_max(sel_poly_at(test->gain.c, 4, t), 0) / rss;
    return (test->move.removes ? 1 : -1) * sel_log_mass(&test->law, sqrt(chi2), INFINITY);
}

/* Ties go to the earlier term, with hysteresis as in screen.h. */
typedef struct {
    f_test leader, rival;
    double tie;
} contest;

typedef struct {
    double t, leader, rival; /* the merits at t, the leader's with two ties added */
} standing;

static standing standing_at(const contest *c, double t)
{
    double leader = merit_at(&c->leader, t);
    return (standing){t, leader + 2 * c->tie * (1 + fabs(leader)), merit_at(&c->rival, t)};
}

/* The first point of (lo, hi] at which the rival is ahead, or infinity. Both merits are monotone,
 * so it never is if its best is no more than the leader's worst. */
static double first_upset(const contest *c, standing lo, standing hi, int depth)
{
    bool ahead = hi.rival > hi.leader;
    if (!ahead &&
        (depth >= DEEPEST || sel_max(lo.rival, hi.rival) <= sel_min(lo.leader, hi.leader)))
        return INFINITY;
    double t = 0.5 * (lo.t + hi.t);
    if (!(lo.t < t && t < hi.t) || depth > DBL_MANT_DIG) return ahead ? hi.t : INFINITY;
    standing middle = standing_at(c, t);
    double first = first_upset(c, lo, middle, depth + 1);
    return first < INFINITY ? first : first_upset(c, middle, hi, depth + 1);
}

/* Write the points of [lo, hi] at which gain / rss turns, and count them. Its slope has the sign of
 * gain' rss - gain rss'. */
static int add_turns(const f_test *test, double lo, double hi, double *turns)
{
    double slope[SEL_MAX_DEGREE + 1] = {0};
    for (int i = 0; i < 5; i++)
        for (int k = !i; k < 5; k++) slope[i + k - 1] += (i - k) * test->gain.c[i] * test->rss.c[k];
    sel_interval rising[SEL_MAX_DEGREE / 2 + 1];
    int count = sel_positive_parts(slope, SEL_MAX_DEGREE - 2, lo, hi, rising);
    for (int i = 0; i < count; i++) turns[2 * i] = rising[i].lo, turns[2 * i + 1] = rising[i].hi;
    return 2 * count;
}

/* How long the leader stays ahead of the rival, looking no further than `limit`. */
static double lead_lasts(const contest *c, double t, double limit)
{
    double turns[MOST_TURNS];
    int count = add_turns(&c->leader, t, limit, turns);
    count += add_turns(&c->rival, t, limit, turns + count);
    for (standing lo = standing_at(c, t), hi; lo.t < limit; lo = hi) {
        double end = limit;
        for (int i = 0; i < count; i++)
            if (turns[i] > lo.t) end = sel_min(end, turns[i]);
        hi = standing_at(c, end);
        double upset = first_upset(c, lo, hi, 0);
        if (upset < INFINITY) return upset;
    }
    return limit;
}

/* Leave among the options only each rank's leader, where that passes its level. */
static void keep_leaders(sel_walker *w, sel_node *node, double t)
{
    size_t offered = w->options.count;
    /* There are few ranks, so each is found by a scan for the next one up. */
    for (int rank = 0;;) {
        int next = INT_MAX;
        for (size_t i = 0; i < offered; i++) {
            int own = w->options.at[i].move.rank;
            if (own > rank && own < next) next = own;
        }
        if ((rank = next) == INT_MAX) break;
        /* Leaders go after the offers. Each has a rank that is done with, so it is passed over. */
        sel_option leader = *sel_least_loss(w, node, t, rank);
        if (leader.move.term >= 0) SEL_PUSH(w->factor.gram->context, &w->options, leader);
    }
    w->options.count -= offered;
    memmove(w->options.at, w->options.at + offered, w->options.count * sizeof *w->options.at);
}

/* Of the moves on offer, which all go one way, the one that its test picks. */
static sel_move choose(sel_walker *w, sel_node *node, double t)
{
    if (!w->options.count) return SEL_STOP;
    sel_set_losses(w, node, t, price_of_level);
    keep_leaders(w, node, t);
    const sel_option *first = w->options.at, *end = first + w->options.count, *best = NULL;
    if (w->options.count < 2) return w->options.count ? first->move : SEL_STOP;

    /* The earliest term within one tie of the greatest merit leads, until a rival is two ahead. */
    contest c = {.tie = TIE * w->trace->curve->slack};
    double greatest = -INFINITY;
    for (const sel_option *o = first; o < end; o++) {
        f_test test = test_of(w, node, o);
        greatest = sel_max(greatest, merit_at(&test, t));
    }
    for (const sel_option *o = first; o < end; o++) {
        f_test test = test_of(w, node, o);
        double merit = merit_at(&test, t);
        if (merit + c.tie * (1 + fabs(merit)) < greatest) continue;
        if (!best || o->move.term < best->move.term) best = o, c.leader = test;
    }
    for (const sel_option *o = first; o < end && w->trace->curve->motion.degree; o++) {
        c.rival = test_of(w, node, o);
        if (o != best) node->until = lead_lasts(&c, t, node->until);
    }
    return best->move;
}

/* A removal comes first, so an entry stands only as long as no term would leave. */
static void decide(sel_walker *w, sel_node *node, double t)
{
    sel_direction direction = w->procedure->direction;
    node->move = SEL_STOP;
    node->until = w->limit;
    w->options.count = 0;
    if (direction != SEL_FORWARD && sel_offer_removals(w, node, t)) node->move = choose(w, node, t);
    if (direction == SEL_BACKWARD || node->move.term >= 0) return;
    w->options.count = 0;
    sel_offer_additions(w, node, t);
    node->move = choose(w, node, t);
}

static void *open_walker(sel_gram *gram, const sel_procedure *procedure)
{
    sel_walker *w = sel_walker_open(gram, procedure, (sel_stepper){decide, .with_signs = false});
    w->own = SEL_NEW(gram->context, cached_price, CACHED_PRICES);
    return w;
}

const sel_method sel_significance_method = {"significance", open_walker, sel_walk,
                                            .penalized = false};
