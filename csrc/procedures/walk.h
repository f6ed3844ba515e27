/* The walk shared by procedures that make one move at a time: stepwise and LAR.
 *
 * At a node the procedure chooses a move and says how long that choice lasts. The walk recurses
 * on that piece and goes on from its end. Each depth remembers its last node, so where terms
 * only trade places, everything below is reused. */
#ifndef SEL_WALK_H
#define SEL_WALK_H

#include "procedure.h"
#include "residual.h"
#include "subspace.h"

typedef struct {
    int term; /* -1 to stop */
    int sign, rank;
    bool removes;
} sel_move;

typedef struct {
    int column, sign;
} sel_entry;

typedef struct {
    uint64_t model; /* the hash of its terms */
    uint64_t state; /* the hash of all that its future depends on; 0 if it is not built */
    SEL_LIST(sel_entry) entries;
    sel_residual residual;
    sel_quartic error;
    sel_move move;
    double until; /* the move stands up to here */
    /* For backward.h: b and v, and the largest v when they were last found afresh. */
    SEL_LIST(double) weights;
    double inflation;
} sel_node;

typedef struct {
    sel_move move;
    sel_quartic gain, loss; /* the change in the RSS, in size; what the move is judged by */
    double price;           /* see criteria.h */
} sel_option;

typedef struct sel_walker sel_walker;

/* All that a procedure of this kind defines. */
typedef struct {
    /* Set the node's move just after t, and how long it lasts. */
    void (*decide)(sel_walker *walker, sel_node *node, double t);
    bool with_signs; /* whether the factor tracks the sign part */
} sel_stepper;

struct sel_walker {
    sel_stepper stepper;
    const sel_procedure *procedure;
    const sel_trace *trace;
    double limit; /* how far ahead a choice is checked */
    sel_factor factor;
    SEL_LIST(sel_node *) nodes;
    uint8_t *member; /* by term, at the node being visited */
    int8_t *wanted;  /* by column; zero between calls */
    double *row, *unit_widths;
    /* Whether backward.h applies, and its log: the columns that have left, and their directions. */
    bool keeps_log;
    SEL_LIST(int) removed, contenders;
    SEL_LIST(double) directions;
    /* Scratch for `decide`. */
    SEL_LIST(sel_option) options;
    sel_subspace subspace;
    void *own; /* whatever else the method keeps */
};

/* A method's `open` and `trace`. */
sel_walker *sel_walker_open(sel_gram *gram, const sel_procedure *procedure, sel_stepper stepper);
void sel_walk(void *walker, const sel_trace *trace);

/* Bring the factor to the node's columns. */
void sel_walker_sync(sel_walker *walker, const sel_node *node);

/* The node's correlations, against each column's remaining norm. */
sel_field sel_node_field(const sel_walker *walker, const sel_node *node);

#endif
