/* Bodies under gravity, with timers.
 *
 *     stepscope run -- ./simulator
 */
#include <math.h>
#include <stdio.h>

#include <stepscope/record.h>

enum { BODIES = 300, STEPS = 200 };

static struct {
    double x, y, vx, vy;
} bodies[BODIES];

static void accelerate(double dt) {
    SS_FUNCTION();
    for (int i = 0; i < BODIES; i++) {
        for (int j = 0; j < BODIES; j++) {
            double dx = bodies[j].x - bodies[i].x;
            double dy = bodies[j].y - bodies[i].y;
            double squared = dx * dx + dy * dy + 0.01;
            double pull = dt / (squared * sqrt(squared));
            bodies[i].vx += dx * pull;
            bodies[i].vy += dy * pull;
        }
    }
}

static void move(double dt) {
    SS_FUNCTION();
    for (int i = 0; i < BODIES; i++) {
        bodies[i].x += bodies[i].vx * dt;
        bodies[i].y += bodies[i].vy * dt;
    }
}

int main(void) {
    for (int i = 0; i < BODIES; i++) {
        bodies[i].x = sqrt(i) * cos(2.4 * i);
        bodies[i].y = sqrt(i) * sin(2.4 * i);
    }
    for (int step = 0; step < STEPS; step++) {
        {
            SS_SCOPE("physics");
            accelerate(0.01);
            move(0.01);
        }
        SS_GAUGE("outermost radius", hypot(bodies[BODIES - 1].x, bodies[BODIES - 1].y));
        SS_STEP();
    }
    printf("The first body ends at (%.3f, %.3f).\n", bodies[0].x, bodies[0].y);
    return 0;
}
