/* Where the channels lie on the head. Positions are in MNE-Python's frame: metres to the right,
 * the front and the top. */
#ifndef CUDAICA_HEAD_H
#define CUDAICA_HEAD_H

#include "formats/recording.h"

#define MNE_HEAD_RADIUS 0.095 /* which it gives a unit sphere */
#define EEGLAB_HEAD_RADIUS 0.085

/* EEGLAB's and CTF's axes point to the nose and to the left ear. */
void point_turn_from_eeglab(double point[3]);

/* Brain Products' angles in degrees: down from the vertex, and round from the right ear towards the
 * nose. */
void point_from_brainvision(double radius, double theta, double phi, double point[3]);

/* The metres in the unit of a head with that radius, by MNE-Python's rule for sets. */
double head_unit_metres(double radius);

/* The unit vector from the centre of the head, for a sensor that is located. */
void sensor_direction(const struct sensor *sensor, double direction[3]);

/* Gives each position its place on the map, and places the remaining channels by their labels. */
void head_locate(struct input *input);

#endif
